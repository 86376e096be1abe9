#include "views/text/graph/graph_backtraces.h"

#include <inttypes.h>

#include "utils/sort.h"

struct sighting {
	uint64_t first_time, id;
};

void graph_find_function(const struct graph *graph, const char *name, struct graph_nodes *out)
{
	const struct call_tree *tree = graph->tree;
	auto_vec VEC(struct sighting) found = {};

	for (uint32_t id = tree->items[graph->root].first_child; id != NO_NODE;) {
		const struct function *function =
			recording_function(graph->recording, tree->items[id].function);

		if (strcmp(function->name, name) != 0 &&
		    strcmp(function_title(function), name) != 0 &&
		    strcmp(function->symbol, name) != 0) {
			id = call_tree_next(tree, graph->root, id);
			continue;
		}
		vec_push(&found, { tree->items[id].first_time, id });
		id = call_tree_skip(tree, graph->root, id);
	}
	sort_by_leading_key(found.items, found.count, sizeof(*found.items));
	for (size_t i = found.count; i-- > 0;)
		vec_push(out, (uint32_t)found.items[i].id);
}

/* Outermost first. */
static void trace_back(const struct graph *graph, uint32_t id, struct graph_nodes *path)
{
	vec_resize(path, graph->tree->items[id].depth);
	for (size_t i = path->count; i-- > 0; id = graph->tree->items[id].parent)
		path->items[i] = id;
}

static bool print_frame(const struct graph *graph, size_t number, const struct call_node *node)
{
	const struct function *function = recording_function(graph->recording, node->function);
	uint64_t address = catalog_address(&graph->recording->catalog, node->function, graph->task,
					   node->first_time);
	struct bytes *text = &graph->output->text;

	text_printf(text, "   [%zu] ", number);

	size_t start = text->count;

	if (function->is_loaded_late)
		text_printf(text, "<%" PRIx64 ">", address);
	else
		text_add(text, function_safe_title(function));
	text_add(text, function_mark(function));
	output_protect_from(graph->output, start);
	text_printf(text, " (%#" PRIx64 ")", address);
	return output_end_line(graph->output);
}

void graph_print_backtraces(const struct graph *graph, const struct graph_nodes *ends)
{
	const struct call_node *nodes = graph->tree->items;
	struct bytes *text = &graph->output->text;
	auto_vec struct graph_nodes path = {};
	bool goes_on = true;

	text_add(text, "=============== BACKTRACE ===============\n");
	for (size_t number = 0; goes_on && number < ends->count; number++) {
		const struct call_node *end = &nodes[ends->items[number]];

		text_printf(text, " backtrace #%zu: hit %" PRIu64 ", time ", number, end->calls);
		output_duration(graph->output, end->total);
		text_add_char(text, '\n');
		trace_back(graph, ends->items[number], &path);
		for (size_t i = 0; i < path.count; i++)
			goes_on = print_frame(graph, i, &nodes[path.items[i]]);
		text_add_char(text, '\n');
	}
}

void graph_print_backtraces_json(const struct graph *graph, const struct graph_nodes *ends)
{
	const struct call_node *nodes = graph->tree->items;
	struct bytes *text = &graph->output->text;
	auto_vec struct graph_nodes path = {};

	text_add(text, "\"backtraces\": [");
	vec_for_each(end, ends) {
		text_printf(text, "%s\n{\"calls\": %" PRIu64 ", \"total_ns\": ",
			    end == ends->items ? "" : ",", nodes[*end].calls);
		output_nanoseconds(graph->output, nodes[*end].total, "null");
		text_add(text, ", \"path\": [");
		trace_back(graph, *end, &path);
		vec_for_each(id, &path) {
			text_add(text, id == path.items ? "" : ", ");
			text_add_json(text, function_title(recording_function(
						    graph->recording, nodes[*id].function)));
		}
		text_add(text, "]}");
		output_flush_if_full(graph->output);
	}
	text_add(text, "],\n");
}
