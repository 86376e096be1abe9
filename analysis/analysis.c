#include "analysis/analysis.h"

#include <inttypes.h>

#include "trace/naming.h"
#include "trace/process.h"
#include "trace/sample.h"
#include "utils/clock.h"
#include "utils/log.h"
#include "utils/text.h"

#define LEAST_COST_TOLD_NS (100 * NS_PER_US)

static bool needs_source(const struct view_options *options)
{
	vec_for_each(item, &options->filter.items) {
		if (item->option == 'L')
			return true;
	}
	return options->shows_source;
}

static void tell_gaps(const struct recording *recording)
{
	if (recording->cut_file)
		log_notice("%s/%s is cut short, and what it held from there on is missing",
			   recording->directory, recording->cut_file);
	else if (recording->is_cut_short)
		log_notice("%s is cut short: the recorder did not finish it, and later calls are "
			   "missing",
			   recording->directory);
	vec_for_each(gap, &recording->catalog.gaps)
		log_notice("%s", gap->text);
}

/* uftrace's filters are matched against all symbols, so one that never ran is no mistake. */
static void resolve_idle_symbols(const struct recording *recording, struct filter_rules *rules,
				 enum demangle_style style)
{
	vec_for_each(symbol, &recording->idle_symbols) {
		const struct module *module = &recording->catalog.modules.items[symbol->module];
		auto_free char *name = naming_show(symbol->symbol, module, 0, style);

		filter_rules_resolve(rules, &(struct function_facts){
						    .name = name,
						    .module_path = module->path,
						    .is_library_call = symbol->is_library_call,
					    });
	}
}

/* Asks the program's files why a name matches nothing, if they are still the recorded ones. */
static char *explain_absence(void *context, const char *name)
{
	const struct catalog *catalog = context;
	const char *executable = catalog_fact(catalog, "exename") ?: "";
	struct absence_search search = { name, .explanation = NULL };

	for (int executables = 1; executables >= 0; executables--) {
		vec_for_each(module, &catalog->modules) {
			auto_elf_file struct elf_file *file = NULL;

			if (!*module->build_id ||
			    (strcmp(module->path, executable) == 0) != executables)
				continue;
			error_free(elf_file_open(module->path, &file));
			if (file && !strcmp(elf_file_facts(file)->build_id, module->build_id))
				absence_search_module(&search, file, module->path, executables);
		}
	}
	return search.explanation;
}

static struct error *make_rules(struct analysis *analysis, const struct filter_options *filter,
				bool is_review)
{
	const struct recording *recording = analysis->recording;
	struct error *err = filter_rules_new(filter, is_review ? FILTER_REVIEW : FILTER_ANALYSIS,
					     &analysis->rules);

	if (!err && (filter_rules_table(analysis->rules)->flags & ACTION_TIME))
		err = analysis_need_times(recording, "time=");
	if (err)
		return err;

	/* Rules that treat all functions alike need no row for each. */
	bool needs_functions = filter->items.count || !filter_rules_keep_all(analysis->rules);

	for (uint32_t id = 0; needs_functions && id < recording->catalog.functions.count; id++)
		walk_add_to_rules(analysis->rules, recording, id);
	for (uint32_t id = 0; id < recording->catalog.events.count; id++)
		filter_rules_add_event(analysis->rules, id, recording_event(recording, id)->name);
	if (filter->items.count)
		resolve_idle_symbols(recording, analysis->rules, filter->style.demangle);
	filter_rules_explain_with(
		analysis->rules,
		(struct absence_explainer){ explain_absence, &analysis->recording->catalog },
		catalog_fact(&recording->catalog, DEBUG_ADVICE_FACT));
	analysis->walk.rules = analysis->rules;
	return NULL;
}

static uint64_t time_of(const struct recording *recording, const struct moment *moment)
{
	return moment->ns + (moment->is_elapsed ? recording->range_origin : 0);
}

static void choose_times(struct analysis *analysis, const struct time_range *range,
			 struct filter_options *filter)
{
	const struct recording *recording = analysis->recording;

	if (range->is_given) {
		analysis->walk.from = time_of(recording, &range->from);
		if (range->until.is_given)
			analysis->walk.until = MAX(time_of(recording, &range->until), 1);
	} else if (!filter->has_time_option) {
		filter->time_ns = filter->time_ns ?: recording->default_time_filter_ns;
	}
}

static struct error *choose_cost(struct analysis *analysis, enum compensation compensation)
{
	const struct recording *recording = analysis->recording;

	if (compensation != COMPENSATE_NEVER && !recording->has_no_times)
		analysis->walk.cost = call_cost_of(&recording->catalog);
	if (compensation != COMPENSATE_ALWAYS || call_cost_whole(analysis->walk.cost))
		return NULL;

	auto_free char *reason =
		recording->can_have_call_cost
			? NULL
			: xasprintf("; %s does not measure that", recording->tracer);

	return analysis_need_times(recording, "--compensate")
		       ?: error_new("--compensate: %s does not say what tracing a call cost%s",
				    recording->directory, reason ?: "");
}

static void choose_tasks(struct analysis *analysis, const struct tids *tids)
{
	const struct catalog *catalog = &analysis->recording->catalog;

	if (!tids->count)
		return;
	analysis->wanted_tasks = xcalloc(catalog->tasks.count + 1, sizeof(bool));
	analysis->walk.wanted_tasks = analysis->wanted_tasks;
	vec_for_each(tid, tids) {
		bool is_found = false;

		for (size_t id = 0; id < catalog->tasks.count; id++) {
			if (catalog->tasks.items[id].tid == *tid)
				analysis->wanted_tasks[id] = is_found = true;
		}
		if (!is_found)
			log_notice("--tid %u matches no thread; `calltrail info --task` lists them",
				   *tid);
	}
}

static bool has_library_calls(const struct recording *recording)
{
	vec_for_each(function, &recording->catalog.functions) {
		if (function->is_library_call)
			return true;
	}
	return false;
}

struct walk_options analysis_plain_walk(const struct view_options *options)
{
	return (struct walk_options){
		.no_events = options->no_events,
		.no_switches = options->no_switches,
		.no_preemptions = options->no_preemptions,
		.outside_events = options->outside_events,
		.of_samples = options->of_samples,
	};
}

struct error *analysis_need_times(const struct recording *recording, const char *what)
{
	if (!recording->has_no_times)
		return NULL;
	return error_new("%s needs times, and %s was recorded with %s", what, recording->directory,
			 recording->has_only_counts ? "--count" : "--clock=none");
}

struct error *analysis_need_tree(const struct recording *recording, const char *what)
{
	if (!recording->has_only_counts)
		return NULL;
	return error_new("%s needs a call tree, and %s was recorded with --count; use `report`",
			 what, recording->directory);
}

struct error *analysis_select(struct analysis *analysis, struct recording *recording,
			      const struct view_options *options)
{
	struct filter_options filter = options->filter;

	*analysis = (struct analysis){ .recording = recording };
	analysis->walk = analysis_plain_walk(options);
	analysis->walk.losses = &analysis->losses;

	bool has_kernel_calls = catalog_fact(&recording->catalog, KERNEL_DEPTH_FACT);

	if (options->of_samples && !catalog_fact(&recording->catalog, SAMPLE_PERIOD_FACT))
		return error_new("--samples: %s has none; `record --sample` takes them",
				 recording->directory);
	if (recording->has_only_samples && options->is_review)
		filter = (struct filter_options){ .style = filter.style };
	if (recording->has_only_samples && filter_options_select(&filter))
		return error_new("filters select by traced calls, and %s has only samples; `graph "
				 "FUNCTION` shows the samples below one function",
				 recording->directory);
	if (filter.only_kernel && !has_kernel_calls)
		return error_new("--kernel-only: %s has no kernel functions that calltrail can "
				 "read; `record -k` traces them",
				 recording->directory);
	if (recording->has_no_times && (filter.time_ns || options->range.is_given))
		return analysis_need_times(recording, filter.time_ns ? "-t" : "-r");

	struct error *err = choose_cost(analysis, options->compensation);

	if (err)
		return err;
	filter.hides_outer_kernel =
		has_kernel_calls && !options->outside_kernel_calls && !filter.only_kernel;
	choose_times(analysis, &options->range, &filter);
	choose_tasks(analysis, &options->tids);
	if (!filter.no_library_calls || !recording->conventions.walk.hides_library_calls ||
	    !has_library_calls(recording))
		return make_rules(analysis, &filter, options->is_review);

	/* --no-libcall becomes -H for every library call. */
	auto_vec __typeof__(filter.items) items = {};

	vec_for_each(item, &filter.items)
		vec_push(&items, *item);
	vec_push(&items, { 'H', ".@plt" });
	filter.items = items;
	filter.no_library_calls = false;
	return make_rules(analysis, &filter, options->is_review);
}

void analysis_unselect(struct analysis *analysis)
{
	if (analysis->rules)
		filter_rules_free(take_pointer(analysis->rules));
	free(take_pointer(analysis->wanted_tasks));
}

static bool show_progress(void *context, uint64_t done, uint64_t total)
{
	(void)context;
	if (done < total)
		log_progress("reading calls", done, total);
	else
		log_progress_end();
	return true;
}

struct error *analysis_open(struct analysis *analysis, const char *directory,
			    const struct view_options *options)
{
	const struct recording_options naming = { options->filter.style.demangle,
						  options->symbol_directory, needs_source(options),
						  options->of_samples ||
							  options->may_show_samples };
	struct recording *recording;
	struct error *err = recording_open(directory, &naming, &recording);

	if (err)
		return err;
	if (options->lists_every_process)
		processes_add_missing_tasks(&recording->catalog);
	if (options->no_commands)
		processes_drop_commands(&recording->catalog);
	if (options->is_review) {
		/* The recording of `live` has no name that the user knows. */
		free(recording->directory);
		recording->directory = xstrdup("this run");
	}
	err = analysis_select(analysis, recording, options);
	if (err)
		return analysis_close(analysis, err);
	analysis->walk.watcher.watch = show_progress;
	if (!options->is_review) {
		tell_gaps(recording);
		filter_rules_report_unmatched(analysis->rules);
	}
	return NULL;
}

struct error *analysis_open_tree(struct analysis *analysis, const char *directory,
				 const struct view_options *options, const char *what)
{
	struct error *err = analysis_open(analysis, directory, options);

	if (err)
		return err;
	err = analysis_need_tree(analysis->recording, what);
	return err ? analysis_close(analysis, err) : NULL;
}

static struct error *explain_damage(const struct analysis *analysis)
{
	const struct recording *recording = analysis->recording;
	uint64_t chunks = analysis->losses.damaged_chunks;

	if (recording->damage)
		return error_new("%s", recording->damage);
	if (chunks)
		return error_new("%s is damaged: %" PRIu64 " of its chunks failed the checksum or "
				 "made no sense, and their calls are missing",
				 recording->directory, chunks);
	return NULL;
}

char *analysis_describe_cost(const struct analysis *analysis, uint64_t removed_ns)
{
	if (removed_ns < LEAST_COST_TOLD_NS)
		return NULL;
	return xasprintf(
		"%.1f ms of tracing overhead is taken out of the times (%.0f ns a call%s); a time "
		"marked ~ is too small to be reliable; --compensate=no shows the measured times",
		(double)removed_ns / NS_PER_MS, call_cost_ns(analysis->walk.cost),
		catalog_fact(&analysis->recording->catalog, FILTERED_FACT)
			? ", but not for calls that the recording's filters dropped"
			: "");
}

void analysis_tell_undecidable(const struct walk_losses *losses)
{
	if (losses->undecidable_calls)
		log_notice("%" PRIu64
			   " counted calls are left out: they have no caller and no time, "
			   "so -F, -D, -t and -C cannot select them",
			   losses->undecidable_calls);
}

struct error *analysis_close(struct analysis *analysis, struct error *err)
{
	if (!err && analysis->losses.undecidable_calls)
		analysis_tell_undecidable(&analysis->losses);
	else if (!err && analysis->losses.has_shown_none && !analysis->may_show_none &&
		 analysis->recording->has_only_samples && !analysis->walk.of_samples)
		log_notice("%s has no calls, only samples; --samples shows them",
			   analysis->recording->directory);
	else if (!err && analysis->losses.has_shown_none && !analysis->may_show_none)
		log_notice("%s", analysis->recording->record_count ? "no call matches the options"
								   : "there are no calls to show");
	if (!err && analysis->losses.lost_records)
		log_notice("%" PRIu64 " events are lost; replay shows where",
			   analysis->losses.lost_records);
	err = err ?: explain_damage(analysis);
	analysis_unselect(analysis);
	recording_close(take_pointer(analysis->recording));
	return err;
}
