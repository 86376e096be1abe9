#include "analysis/coverage.h"

#include "trace/sample.h"
#include "utils/clock.h"
#include "utils/text.h"

/* Starting any program takes some CPU time, and so does patching each of its functions. */
#define START_NS (10 * NS_PER_MS)
#define NS_TO_PATCH 2000

#define NOTABLE_SHARE 10 /* one sample in so many */

struct coverage {
	const struct analysis *analysis;
	uint64_t on_cpu, in_program;
};

static bool is_in_program(const struct recording *recording, uint32_t function)
{
	return !strcmp(
		recording_module_of(recording, recording_function(recording, function))->path,
		catalog_fact(&recording->catalog, "exename") ?: "");
}

static char *describe_lack_of_lines(const char *module, const char *advice)
{
	return xasprintf("%s has no source lines, so inlined functions count as their callers; %s",
			 module,
			 advice ?: "build it with -g, or give its debug file to --with-syms");
}

static char *check_program_lines(const struct recording *recording)
{
	const struct catalog *catalog = &recording->catalog;
	bool is_sampled = false;

	vec_for_each(address, &catalog->sampled.all) {
		if (!is_in_program(recording, address->function))
			continue;
		if (address->line_count)
			return NULL;
		is_sampled = true;
	}
	return is_sampled
		       ? describe_lack_of_lines(path_base(catalog_fact(catalog, "exename") ?: ""),
						catalog_fact(catalog, DEBUG_ADVICE_FACT))
		       : NULL;
}

char *coverage_of_lines(const struct recording *recording, const struct groups *lines)
{
	const struct catalog *catalog = &recording->catalog;
	auto_free uint64_t *unknown = xcalloc(catalog->modules.count, sizeof(*unknown));
	uint32_t worst = 0;

	if (lines->count && !catalog->sampled.all.count)
		return xstrdup("these samples have no addresses, and so no lines; an earlier "
			       "calltrail may have recorded them");
	vec_for_each(line, lines) {
		uint32_t module = recording_function(recording, line->function)->module;

		if (!line->source && *catalog->modules.items[module].path != '[')
			unknown[module] += line->self;
		worst = unknown[module] > unknown[worst] ? module : worst;
	}
	vec_for_each(address, &catalog->sampled.all) {
		if (address->line_count &&
		    recording_function(recording, address->function)->module == worst)
			return NULL;
	}
	return unknown[worst] > lines->whole / NOTABLE_SHARE
		       ? describe_lack_of_lines(path_base(catalog->modules.items[worst].path), NULL)
		       : NULL;
}

static void add_function(struct coverage *coverage, uint32_t function, uint64_t self)
{
	const struct analysis *analysis = coverage->analysis;

	if (recording_is_stand_in(analysis->recording, function))
		return;
	coverage->on_cpu += self;
	if (analysis->walk.of_samples && is_in_program(analysis->recording, function))
		coverage->in_program += self;
}

static bool shows_whole_run(const struct analysis *analysis)
{
	const struct recording *recording = analysis->recording;

	return !recording->has_no_times && !recording->has_only_samples &&
	       !recording->is_cut_short && !walk_is_filtered(&analysis->walk) &&
	       !analysis->losses.lost_records && !catalog_fact(&recording->catalog, FILTERED_FACT);
}

/* Perf events that were refused leave a gap, and then there would be no samples either. */
static bool may_sample(const struct catalog *catalog)
{
	vec_for_each(gap, &catalog->gaps) {
		if (strstr(gap->text, "perf_event") || strstr(gap->text, "PERF_EVENTS"))
			return catalog_fact(catalog, SAMPLE_PERIOD_FACT);
	}
	return true;
}

static char *describe(const struct coverage *coverage)
{
	const struct analysis *analysis = coverage->analysis;
	const struct catalog *catalog = &analysis->recording->catalog;
	double used = (double)catalog_number(catalog, "user_ns") +
		      (double)catalog_number(catalog, "system_ns");
	double start = (double)call_cost_stretch(
		START_NS + (uint64_t)catalog_number(catalog, "patched_functions") * NS_TO_PATCH,
		call_cost_ns(call_cost_of(catalog)));

	if (analysis->walk.of_samples)
		return coverage->in_program > coverage->on_cpu / 2
			       ? check_program_lines(analysis->recording)
			       : NULL;
	if (!shows_whole_run(analysis) || !may_sample(catalog) ||
	    2 * (double)coverage->on_cpu >= used - start)
		return NULL;
	return xasprintf(
		"traced calls cover only %.0f%% of the run's %.1f ms of CPU time; the rest "
		"went to untraced code, such as the loader, and %s",
		100 * (double)coverage->on_cpu / used, used / NS_PER_MS,
		catalog_fact(catalog, SAMPLE_PERIOD_FACT) ? "--samples shows it"
							  : "`record --sample` shows it");
}

char *coverage_of_statistics(const struct analysis *analysis, const struct statistics *statistics)
{
	struct coverage coverage = { .analysis = analysis };

	vec_for_each(row, statistics)
		add_function(&coverage, row->function, row->self + row->self_removed);
	return describe(&coverage);
}

char *coverage_of_tree(const struct analysis *analysis, const struct call_tree *tree)
{
	struct coverage coverage = { .analysis = analysis };

	vec_for_each(node, tree) {
		if (node->depth)
			add_function(&coverage, node->function, node->self + node->self_removed);
	}
	return describe(&coverage);
}
