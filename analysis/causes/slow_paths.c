#include "analysis/causes/slow_paths.h"

#define LEAST_SHARE 0.02
#define LEAST_SHARE_OF_PART 0.05
#define NEARLY_ALL 0.9
#define MUCH_MORE_OFTEN 3
#define MOST_PARTS 4

struct ranking {
	const struct compared_tree *tree;
	double least; /* ns */
	bool finds_parts;
	struct slow_path_list *paths;
};

static double per_call(const struct compared_tree *tree, enum call_group group, uint64_t sum)
{
	return (double)sum / (double)MAX(tree->nodes.items[COMPARED_ROOT].calls[group], 1);
}

struct slow_path slow_path_whole(const struct compared_tree *tree, uint32_t id)
{
	const struct compared_node *node = &tree->nodes.items[id];
	struct slow_path path = { .node = id };

	for (enum call_group group = 0; group < GROUP_COUNT; group++)
		path.time[group] = per_call(
			tree, group,
			node->total[group] - MIN(node->displaced[group], node->total[group]));
	return path;
}

static double extra_of(const struct compared_tree *tree, uint32_t id)
{
	struct slow_path whole = slow_path_whole(tree, id);

	return slow_path_extra(&whole);
}

double slow_path_calls(const struct compared_tree *tree, uint32_t node, enum call_group group)
{
	return per_call(tree, group, tree->nodes.items[node].calls[group]);
}

double slow_paths_extra_of(const struct compared_tree *tree, uint32_t function)
{
	double sum = 0;

	for (uint32_t id = COMPARED_ROOT + 1; id < tree->nodes.count; id++)
		sum += tree->nodes.items[id].function == function ? extra_of(tree, id) : 0;
	return sum;
}

#define for_each_child(child, tree, id)                                                            \
	for (uint32_t child = (tree)->nodes.items[id].first_child; (child);                        \
	     (child) = (tree)->nodes.items[child].next_sibling)

static uint32_t follow_heaviest(const struct compared_tree *tree, uint32_t id)
{
	const double least = NEARLY_ALL * extra_of(tree, id);

	for (uint32_t next = id; next;) {
		id = next;
		next = 0;
		for_each_child(child, tree, id) next =
			extra_of(tree, child) >= least ? child : next;
	}
	return id;
}

static void subtract(struct slow_path *path, const struct slow_path *part)
{
	for (size_t group = 0; group < GROUP_COUNT; group++)
		path->time[group] = MAX(path->time[group] - part->time[group], 0);
}

static int compare_paths(const void *left, const void *right)
{
	return COMPARE(slow_path_extra(right), slow_path_extra(left));
}

/* Adds the paths at and beneath a node. Returns the time that none of them has taken. */
static struct slow_path add_paths(const struct ranking *ranking, uint32_t id)
{
	const struct compared_tree *tree = ranking->tree;
	struct slow_path rest = slow_path_whole(tree, id), own = rest;

	if (slow_path_extra(&rest) <= -ranking->least) {
		if (!ranking->finds_parts)
			vec_push(ranking->paths, rest);
		return (struct slow_path){};
	}
	if (slow_path_extra(&rest) < ranking->least)
		return rest;
	if (!ranking->finds_parts &&
	    slow_path_calls(tree, id, GROUP_SLOW) >=
		    MUCH_MORE_OFTEN * slow_path_calls(tree, id, GROUP_TYPICAL)) {
		vec_push(ranking->paths, slow_path_whole(tree, follow_heaviest(tree, id)));
		return (struct slow_path){};
	}
	for_each_child(child, tree, id)
	{
		struct slow_path taken = slow_path_whole(tree, child),
				 left = add_paths(ranking, child);

		subtract(&own, &taken);
		subtract(&taken, &left);
		subtract(&rest, &taken);
	}
	if (slow_path_extra(&rest) < ranking->least)
		return rest;
	if (tree->nodes.items[id].first_child || id == COMPARED_ROOT)
		rest.extent = slow_path_extra(&own) >= NEARLY_ALL * slow_path_extra(&rest)
				      ? EXTENT_OWN_CODE
				      : EXTENT_SCATTERED;
	vec_push(ranking->paths, rest);
	return (struct slow_path){};
}

void slow_paths_rank(const struct compared_tree *tree, struct slow_path_list *out)
{
	double difference = extra_of(tree, COMPARED_ROOT);

	if (difference < 1 || !tree->nodes.items[COMPARED_ROOT].calls[GROUP_TYPICAL])
		return;
	add_paths(&(struct ranking){ tree, LEAST_SHARE * difference, .paths = out }, COMPARED_ROOT);
	vec_sort(out, compare_paths);
	vec_for_each(path, out) {
		if (path->extent != EXTENT_WHOLE || !tree->nodes.items[path->node].first_child)
			continue;
		add_paths(&(struct ranking){ tree, LEAST_SHARE_OF_PART * difference, true,
					     &path->parts },
			  path->node);
		vec_sort(&path->parts, compare_paths);
		path->parts.count = MIN(path->parts.count, MOST_PARTS);
	}
}

void slow_paths_free(struct slow_path_list *paths)
{
	vec_for_each(path, paths)
		vec_free(&path->parts);
	vec_free(paths);
}
