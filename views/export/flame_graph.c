/* flame_graph: folded stacks, a line for each path with its self time in samples. */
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
	auto_vec struct bytes path = {};
	auto_vec VEC(size_t) lengths = {}; /* of the path, by depth */

	profile_tree(job, job->recording->conventions.dump.cuts_calls_to_samples ? sample_time : 0,
		     &tree);
	vec_push(&lengths, 0);
	for (uint32_t id = 0; (id = call_tree_next(&tree, 0, id)) != NO_NODE;) {
		const struct call_node *node = &tree.items[id];

		lengths.count = node->depth;
		path.count = vec_last(&lengths);
		text_add(&path, path.count ? ";" : "");
		for (const char *at = function_safe_title(
			     recording_function(job->recording, node->function));
		     *at; at++)
			text_add_char(&path, *at == ';' ? ',' : *at);
		if (recording_function(job->recording, node->function)->is_kernel)
			text_add(&path, "_[k]");
		text_add(&path, function_mark(recording_function(job->recording, node->function)));
		vec_push(&lengths, path.count);
		if (node->self < sample_time)
			continue;
		bytes_add(text, path.items, path.count);
		text_add_char(text, ' ');
		text_add_decimal(text, node->self / sample_time, 0);
		if (!output_end_line(&job->output))
			break;
	}
	return NULL;
}
