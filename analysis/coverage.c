#include "analysis/coverage.h"

#include "trace/sample.h"
#include "utils/clock.h"
#include "utils/text.h"

/* Starting any program takes some CPU time, and so does patching each of its functions. */
#define START_NS (10 * NS_PER_MS)
#define NS_TO_PATCH 2000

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

char *coverage_of_lines(const struct recording *recording)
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
	if (!is_sampled)
		return NULL;
	return xasprintf("%s has no source lines, so inlined functions count as their callers; %s",
			 path_base(catalog_fact(catalog, "exename") ?: "the program"),
			 catalog_fact(catalog, DEBUG_ADVICE_FACT)
				 ?: "build it with -g, or give --with-syms");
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

	return !recording->has_no_times && !recording->is_cut_short &&
	       !walk_is_filtered(&analysis->walk) && !analysis->losses.lost_records &&
	       !catalog_fact(&recording->catalog, FILTERED_FACT);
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
			       ? coverage_of_lines(analysis->recording)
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
