#include "views/text/graph/graph_diff.h"

#include <inttypes.h>

#include "analysis/diff/diff_tree.h"
#include "views/text/cost_notice.h"
#include "views/text/graph/graph_backtraces.h"
#include "views/text/step_text.h"
#include "views/text/table.h"

/* In the order of enum graph_field. */
static const char *const names[] = { "total", "self", NULL };
static const char *const headings[] = {
	"  BASE TOTAL  DIFF TOTAL       CHANGE",
	"   BASE SELF   DIFF SELF       CHANGE",
};

const struct field_names graph_diff_fields = { names, FIELD_BIT(GRAPH_TOTAL),
					       FIELD_BIT(GRAPH_TOTAL) | FIELD_BIT(GRAPH_SELF) };

#define for_each_field(field, graph)                                                               \
	for (enum graph_field field = 0; (field) <= GRAPH_SELF; (field)++)                         \
		if ((graph)->fields & FIELD_BIT(field))

static uint64_t time_of(const struct diff_node *node, enum side side, enum graph_field field)
{
	return field == GRAPH_TOTAL ? node->sides[side].total : node->sides[side].self;
}

static int64_t change_of(const struct diff_node *node, enum graph_field field)
{
	return diff_change(time_of(node, SIDE_BASE, field), time_of(node, SIDE_OTHER, field));
}

static bool is_shown(const struct graph *graph, const struct diff_node *node)
{
	return !graph->most_depth || node->depth < graph->most_depth;
}

static void print_times(struct output *output, const struct diff_node *node, enum graph_field field)
{
	int64_t change = change_of(node, field);

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		text_add(&output->text, "  ");
		output_duration(output, time_of(node, side, field));
	}
	text_add(&output->text, "  ");
	if (change)
		output_signed_duration(output, change > 0 ? '+' : '-',
				       change > 0 ? (uint64_t)change : -(uint64_t)change,
				       change > 0 ? COLOR_RED : COLOR_BLUE);
	else
		text_repeat(&output->text, ' ', DURATION_WIDTH + 1);
}

static void print_name(const struct graph *graph, const struct diff_node *node)
{
	struct bytes *text = &graph->output->text;
	uint64_t before = node->sides[SIDE_BASE].calls, after = node->sides[SIDE_OTHER].calls;
	size_t start = text->count;

	if (before != after)
		text_printf(text, "(%" PRIu64 " -> %" PRIu64 ") ", before, after);
	else if (before || node->function)
		text_printf(text, "(%" PRIu64 ") ", before);
	if (!node->function) {
		text_add_escaped(text, graph->program);
	} else {
		text_printf(text, "%s%s", function_safe_title(node->function),
			    function_mark(node->function));
		if (graph->view->shows_source && function_source(node->function)->path) {
			text_add(text, " [");
			step_text_source(text, node->function);
			text_add_char(text, ']');
		}
	}
	output_protect_from(graph->output, start);
}

static void print_text(const struct graph *graph, const struct analysis *const sides[SIDE_COUNT],
		       const struct diff_tree *tree)
{
	struct bytes *text = &graph->output->text;
	auto_vec VEC(size_t) prefix_sizes = {}; /* by depth */
	auto_vec struct bytes prefix = {};

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		text_add(text, side == SIDE_BASE ? "# base: " : "# diff: ");
		output_foreign(graph->output, sides[side]->recording->directory);
		text_add_char(text, '\n');
	}
	for_each_field(field, graph)
		text_add(text, headings[field]);
	text_add(text, graph->fields ? "   (CALLS) FUNCTION\n" : "");
	vec_for_each(node, tree) {
		if (!is_shown(graph, node))
			continue;
		vec_resize(&prefix_sizes, node->depth);
		prefix.count = node->depth ? vec_last(&prefix_sizes) : 0;
		for_each_field(field, graph)
			print_times(graph->output, node, field);
		text_printf(text, "%s%s%s", graph->fields ? " : " : "", text_string(&prefix),
			    node->has_siblings ? " +-" : "");
		if (node->has_siblings)
			text_add(&prefix, node->is_last_sibling ? "   " : " | ");
		vec_push(&prefix_sizes, prefix.count);
		print_name(graph, node);
		if (!output_end_line(graph->output))
			return;
	}
}

static void add_json_figure(struct bytes *text, const char *name, uint64_t base, uint64_t other)
{
	text_printf(text,
		    ", \"base_%s\": %" PRIu64 ", \"other_%s\": %" PRIu64 ", \"diff_%s\": %" PRId64,
		    name, base, name, other, name, diff_change(base, other));
}

static void begin_json_node(const struct graph *graph, const struct diff_node *node)
{
	struct bytes *text = &graph->output->text;

	text_add(text, "\n{\"name\": ");
	text_add_json(text, node->function ? function_title(node->function) : graph->program);
	add_json_figure(text, "calls", node->sides[SIDE_BASE].calls, node->sides[SIDE_OTHER].calls);
	for_each_field(field, graph) {
		if (!graph->output->hides_times)
			add_json_figure(text, field == GRAPH_TOTAL ? "total_ns" : "self_ns",
					time_of(node, SIDE_BASE, field),
					time_of(node, SIDE_OTHER, field));
	}
	json_add_mark(text, node->function ? node->function->mark : MARK_NONE);
	text_add(text, ", \"children\": [");
}

static void print_json(const struct graph *graph, const struct diff_tree *tree)
{
	struct bytes *text = &graph->output->text;
	uint32_t open = 0;

	text_add(text, "{\"root\": ");
	vec_for_each(node, tree) {
		if (!is_shown(graph, node))
			continue;
		for (; open > node->depth; open--)
			text_add(text, open == node->depth + 1 ? "]}," : "]}");
		begin_json_node(graph, node);
		open++;
		output_flush_if_full(graph->output);
	}
	for (; open; open--)
		text_add(text, "]}");
	text_add(text, "}\n");
}

/* False if the function has no call. The tree then has only a root. */
static bool collect(const struct analysis *analysis, const char *function, struct call_tree *out)
{
	auto_vec struct call_tree whole = {};
	auto_vec struct graph_nodes ends = {};

	call_tree_collect(analysis->recording, &analysis->walk, &(struct call_tree_options){},
			  function ? &whole : out);
	if (!function)
		return true;
	graph_find_function(&(struct graph){ .recording = analysis->recording, .tree = &whole },
			    function, &ends);
	call_tree_merge(analysis->recording, &whole, ends.items, ends.count, out);
	return ends.count;
}

bool graph_diff_print(const struct graph *graph, const struct analysis *const sides[SIDE_COUNT],
		      const char *function, bool as_json)
{
	const struct recording *recordings[] = { sides[SIDE_BASE]->recording,
						 sides[SIDE_OTHER]->recording };
	struct call_tree trees[SIDE_COUNT];
	auto_vec struct diff_tree tree = {};
	struct graph named = *graph;
	bool has_calls = false;

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		has_calls |= collect(sides[side], function, &trees[side]);
		cost_notice(sides[side], graph->output);
	}
	diff_tree_make(recordings, trees, &tree);
	named.program =
		function
			?: path_base(catalog_fact(&recordings[SIDE_OTHER]->catalog, "exename")
					     ?: "program");
	if (has_calls && as_json)
		print_json(&named, &tree);
	else if (has_calls)
		print_text(&named, sides, &tree);
	vec_free(&trees[SIDE_BASE]);
	vec_free(&trees[SIDE_OTHER]);
	return has_calls;
}
