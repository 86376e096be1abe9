#include "views/text/graph/graph_tree.h"

#include <inttypes.h>

#include "views/text/step_text.h"
#include "views/text/table.h"

/* Each is as wide as its field. */
static const char *const headings[GRAPH_FIELD_COUNT] = {
	"TOTAL TIME", " SELF TIME", "   ADDRESS  ", " TOTAL AVG", " TOTAL MAX",
	" TOTAL MIN", "  SELF AVG", "  SELF MAX",   "  SELF MIN",
};

/* A node on the path to the one at hand. */
struct level {
	uint32_t next_child;
	uint32_t depth; /* as -D counts it */
	bool has_branches, has_begun;
	size_t prefix_size;
};

struct levels {
	struct level *items;
	size_t count, capacity;
};

static bool is_program(const struct graph *graph, const struct call_node *node)
{
	return graph->program && !node->depth;
}

static bool is_root_function(const struct graph *graph, uint32_t id)
{
	const struct call_node *nodes = graph->tree->items;

	return recording_function(graph->recording, nodes[id].function)->namesake ==
	       recording_function(graph->recording, nodes[graph->root].function)->namesake;
}

/* The first node that is shown, from `id` on, among the children of a node at `depth`. */
static uint32_t shown_from(const struct graph *graph, uint32_t id, uint32_t depth)
{
	while (id != NO_NODE && graph->most_depth && depth >= graph->most_depth &&
	       !is_root_function(graph, id))
		id = graph->tree->items[id].next_sibling;
	return id;
}

static void descend(const struct graph *graph, struct levels *levels, uint32_t id,
		    size_t prefix_size)
{
	const struct call_node *nodes = graph->tree->items;
	uint32_t depth =
		!levels->count || is_root_function(graph, id) ? 1 : vec_last(levels).depth + 1;
	uint32_t first = shown_from(graph, nodes[id].first_child, depth);
	bool has_branches =
		first != NO_NODE && shown_from(graph, nodes[first].next_sibling, depth) != NO_NODE;

	vec_push(levels, { first, depth, has_branches, .prefix_size = prefix_size });
}

static uint32_t take_child(const struct graph *graph, struct level *level)
{
	uint32_t id = level->next_child;

	level->next_child = shown_from(graph, graph->tree->items[id].next_sibling, level->depth);
	level->has_begun = true;
	return id;
}

static uint64_t value_of(const struct graph *graph, const struct call_node *node,
			 enum graph_field field)
{
	return graph_field_value(graph->recording, node, field,
				 is_program(graph, node) ? NO_TASK : graph->task);
}

/* `node` is NULL for blanks. */
static void print_fields(const struct graph *graph, const struct call_node *node)
{
	struct bytes *text = &graph->output->text;

	for (enum graph_field field = 0; field < GRAPH_FIELD_COUNT; field++) {
		if (!(graph->fields & FIELD_BIT(field)))
			continue;

		uint64_t value = node ? value_of(graph, node, field) : 0;
		bool is_uncertain = node && graph_field_is_uncertain(node, field);

		text_repeat(text, ' ', 2 + (value || is_uncertain ? 0 : strlen(headings[field])));
		if (is_uncertain)
			output_uncertain_duration(graph->output, value);
		else if (value && field == GRAPH_ADDRESS)
			text_add_hex(text, value, strlen(headings[field]));
		else if (value)
			output_duration(graph->output, value);
	}
	text_add(text, graph->fields ? " : " : "");
}

static void print_header(const struct graph *graph)
{
	struct bytes *text = &graph->output->text;
	const char *separator = "# ";

	text_add(text, "========== FUNCTION CALL GRAPH ==========\n");
	for (enum graph_field field = 0; field < GRAPH_FIELD_COUNT; field++) {
		if (graph->fields & FIELD_BIT(field)) {
			text_printf(text, "%s%s", separator, headings[field]);
			separator = "  ";
		}
	}
	if (graph->fields)
		text_add(text,
			 graph->view->shows_source ? "   FUNCTION [SOURCE]\n" : "   FUNCTION\n");
}

static bool print_name(const struct graph *graph, const struct call_node *node)
{
	const struct function *function = recording_function(graph->recording, node->function);
	struct bytes *text = &graph->output->text;
	size_t start = text->count;

	text_add_char(text, '(');
	text_add_decimal(text, is_program(graph, node) ? 1 : node->calls, 0);
	text_add(text, ") ");
	if (is_program(graph, node)) {
		text_add_escaped(text, graph->program);
	} else {
		step_text_name(text, function, false);
		if (graph->view->shows_source && function_source(function)->path) {
			text_add(text, " [");
			step_text_source(text, function);
			text_add_char(text, ']');
		}
	}
	output_protect_from(graph->output, start);
	return output_end_line(graph->output);
}

void graph_print_text(const struct graph *graph)
{
	const struct call_node *nodes = graph->tree->items;
	struct bytes *text = &graph->output->text;
	auto_vec struct levels levels = {};
	auto_vec struct bytes prefix = {};

	print_header(graph);
	print_fields(graph, &nodes[graph->root]);
	descend(graph, &levels, graph->root, 0);
	for (bool goes_on = print_name(graph, &nodes[graph->root]); goes_on && levels.count;) {
		struct level *level = &vec_last(&levels);

		if (level->next_child == NO_NODE) {
			levels.count--;
			continue;
		}
		prefix.count = level->prefix_size;
		if (level->has_begun) {
			print_fields(graph, NULL);
			bytes_add(text, text_string(&prefix), prefix.count);
			text_add(text, " | \n");
		}

		uint32_t id = take_child(graph, level);

		print_fields(graph, &nodes[id]);
		bytes_add(text, text_string(&prefix), prefix.count);
		if (level->has_branches) {
			text_add(text, " +-");
			text_add(&prefix, level->next_child != NO_NODE ? " | " : "   ");
		}
		goes_on = print_name(graph, &nodes[id]);
		descend(graph, &levels, id, prefix.count);
	}
	text_add_char(text, '\n');
}

static void begin_json_node(const struct graph *graph, const struct call_node *node)
{
	const struct function *function = recording_function(graph->recording, node->function);
	struct bytes *text = &graph->output->text;
	bool is_function = !is_program(graph, node);

	text_add(text, "{\"name\": ");
	text_add_json(text, is_function ? function_title(function) : graph->program);
	text_printf(text, ", \"calls\": %" PRIu64, is_function ? node->calls : 1);
	for (enum graph_field field = 0; field < GRAPH_FIELD_COUNT; field++) {
		if (!(graph->fields & FIELD_BIT(field)))
			continue;
		text_add(text, ", \"");
		for (const char *at = graph_fields.names[field]; *at; at++)
			text_add_char(text, *at == '-' ? '_' : *at);
		text_add(text, field == GRAPH_ADDRESS ? "\": " : "_ns\": ");
		if (field == GRAPH_ADDRESS)
			text_add_decimal(text, value_of(graph, node, field), 0);
		else
			output_nanoseconds(graph->output, value_of(graph, node, field), "null");
	}
	json_add_mark(text, is_function ? function->mark : MARK_NONE);
	if (is_function && graph->view->shows_source && function_source(function)->path) {
		auto_free char *source = xasprintf("%s:%u", function_source(function)->short_path,
						   function_source(function)->line);

		text_add(text, ", \"source\": ");
		text_add_json(text, source);
	}
	text_add(text, ", \"children\": [");
}

void graph_print_json(const struct graph *graph)
{
	struct bytes *text = &graph->output->text;
	auto_vec struct levels levels = {};

	begin_json_node(graph, &graph->tree->items[graph->root]);
	descend(graph, &levels, graph->root, 0);
	while (levels.count && output_flush_if_full(graph->output)) {
		struct level *level = &vec_last(&levels);

		if (level->next_child == NO_NODE) {
			text_add(text, "]}");
			levels.count--;
			continue;
		}
		text_add(text, level->has_begun ? ",\n" : "\n");

		uint32_t id = take_child(graph, level);

		begin_json_node(graph, &graph->tree->items[id]);
		descend(graph, &levels, id, 0);
	}
}
