#include "views/export/profile.h"

#include "utils/map.h"

void profile_tree(const struct export_job *job, uint64_t grain, struct call_tree *out)
{
	const struct call_tree_options options = { .grain = grain };

	call_tree_collect(job->recording, &job->walk, &options, out);
}

void profile_diff(const struct export_job *job, const struct call_tree *tree, struct diff_tree *out)
{
	struct call_tree trees[SIDE_COUNT] = { [SIDE_OTHER] = *tree };

	call_tree_collect(job->base->recording, &job->base->walk, &(struct call_tree_options){},
			  &trees[SIDE_BASE]);
	diff_tree_make((const struct recording *[]){ job->base->recording, job->recording }, trees,
		       out);
	vec_free(&trees[SIDE_BASE]);
}

char *profile_name(const struct export_job *job, uint32_t id)
{
	if (id == NO_CALLER)
		return xstrdup(export_program(job));

	const struct function *function = recording_function(job->recording, id);

	return xasprintf("%s%s", function_title(function), function_mark(function));
}

void profile_edges(const struct recording *recording, const struct call_tree *tree,
		   struct profile_edges *out)
{
	const struct function *functions = recording->catalog.functions.items;
	struct map places = {};

	for (uint32_t id = 0; (id = call_tree_next(tree, 0, id)) != NO_NODE;) {
		const struct call_node *node = &tree->items[id];
		uint32_t callee = functions[node->function].namesake;
		uint32_t caller = node->parent
					  ? functions[tree->items[node->parent].function].namesake
					  : NO_CALLER;
		uint64_t *place = map_insert(&places, (uint64_t)caller << 32 | callee);

		if (!*place) {
			vec_push(out, { .caller = caller, .callee = callee });
			*place = out->count;
		}
		out->items[*place - 1].calls += node->calls;
		out->items[*place - 1].total += node->total;
		out->items[*place - 1].self += node->self;
	}
	map_free(&places);
}
