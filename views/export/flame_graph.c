/*
 * flame_graph: folded stacks, a line for each path with its self time in samples.
 * With --diff a line has two counts, the base's first, as flamegraph.pl wants for red and blue.
 */
#include <inttypes.h>

#include "trace/sample.h"
#include "utils/clock.h"
#include "views/export/profile.h"

#define MOST_SAMPLES 1000000

static uint64_t choose_sample_time(const struct recording *recording)
{
	uint64_t elapsed = (uint64_t)catalog_number(&recording->catalog, "elapsed_ns")
				   ?: recording->last_time - recording->first_time;
	uint64_t time = 1000;

	while (time < NS_PER_SECOND && time * MOST_SAMPLES < elapsed)
		time *= 10;
	return time;
}

struct folded_path {
	struct bytes text;
	VEC(size_t) lengths; /* of the text, by depth from 1 */
};

static void path_free(struct folded_path *path)
{
	vec_free(&path->text);
	vec_free(&path->lengths);
}

static void path_go_to(struct folded_path *path, uint32_t depth, const struct function *function)
{
	struct bytes *text = &path->text;

	vec_resize(&path->lengths, depth - 1);
	text->count = path->lengths.count ? vec_last(&path->lengths) : 0;
	text_add(text, text->count ? ";" : "");
	for (const char *at = function_safe_title(function); *at; at++)
		text_add_char(text, *at == ';' ? ',' : *at);
	text_add(text, function->is_kernel ? "_[k]" : "");
	text_add(text, function_mark(function));
	vec_push(&path->lengths, text->count);
}

static void write_diff(struct export_job *job, const struct call_tree *tree, uint64_t sample_time)
{
	auto_cleanup(path_free) struct folded_path path = {};
	auto_vec struct diff_tree diff = {};

	profile_diff(job, tree, &diff);
	for (const struct diff_node *node = diff.items + 1; node < diff.items + diff.count;
	     node++) {
		uint64_t before = node->sides[SIDE_BASE].self / sample_time;
		uint64_t after = node->sides[SIDE_OTHER].self / sample_time;

		path_go_to(&path, node->depth, node->function);
		if (!before && !after)
			continue;
		text_printf(&job->output.text, "%s %" PRIu64 " %" PRIu64, text_string(&path.text),
			    before, after);
		if (!output_end_line(&job->output))
			break;
	}
}

struct error *export_flame_graph(struct export_job *job)
{
	uint64_t sample_time = job->sample_time
				       ?: job->walk.of_samples
					  ? (uint64_t)MAX(catalog_number(&job->recording->catalog,
									 SAMPLE_PERIOD_FACT),
							  1)
					  : choose_sample_time(job->recording);
	struct bytes *text = &job->output.text;
	auto_vec struct call_tree tree = {};
	auto_cleanup(path_free) struct folded_path path = {};

	profile_tree(job,
		     job->recording->conventions.dump.cuts_calls_to_samples && !job->base
			     ? sample_time
			     : 0,
		     &tree);
	if (job->base) {
		write_diff(job, &tree, sample_time);
		return NULL;
	}
	for (uint32_t id = 0; (id = call_tree_next(&tree, 0, id)) != NO_NODE;) {
		const struct call_node *node = &tree.items[id];

		path_go_to(&path, node->depth, recording_function(job->recording, node->function));
		if (node->self < sample_time)
			continue;
		bytes_add(text, path.text.items, path.text.count);
		text_add_char(text, ' ');
		text_add_decimal(text, node->self / sample_time, 0);
		if (!output_end_line(&job->output))
			break;
	}
	return NULL;
}
