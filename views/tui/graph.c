/* graph: merged calls as a tree: those of a session, or the callers and callees of a function. */
#include "views/text/graph/graph_fields.h"
#include "views/tui/figures.h"
#include "views/tui/outline.h"
#include "views/tui/view.h"

#define MOST_UNFOLDED 100000
#define ADDRESS_WIDTH 12
#define CALLERS_AT_FIRST 4

struct node {
	struct branch branch;
	const struct call_tree *tree;
	uint32_t id;
};

struct graph {
	struct scene *scene;
	struct outline outline;
	struct call_tree callers, callees; /* empty for a whole session */
	uint32_t task;                     /* whose addresses are shown */
	bool is_in_call_order;
};

static struct node *node_of(const struct branch *branch)
{
	return (struct node *)branch;
}

static const struct call_node *figures_of(const struct node *node)
{
	return &node->tree->items[node->id];
}

static struct branch *add_node(struct graph *graph, struct branch *parent,
			       const struct call_tree *tree, uint32_t id)
{
	struct node *node = outline_add(&graph->outline, parent, tree->items[id].total,
					tree->items[id].first_child != NO_NODE);

	node->tree = tree;
	node->id = id;
	return &node->branch;
}

static void list_children(void *graph, struct branch *branch)
{
	const struct node *node = node_of(branch);

	for (uint32_t child = figures_of(node)->first_child; child != NO_NODE;
	     child = node->tree->items[child].next_sibling)
		add_node(graph, branch, node->tree, child);
}

/* Returns where the path ends. */
static struct branch *unfold_expensive_path(struct graph *graph, struct branch *root, unsigned most)
{
	for (struct branch *branch = root;;) {
		outline_unfold(&graph->outline, branch);

		struct branch *next = outline_heaviest_child(branch);

		if (!next || share_of(next->weight, root->weight) < EXPENSIVE_SHARE)
			return branch;
		if (next->level == most)
			return next;
		branch = next;
	}
}

static void select_node(struct graph *graph, const struct call_tree *tree, uint32_t id)
{
	auto_vec VEC(uint32_t) way = {};
	struct branch *branch = &graph->outline.root;

	for (vec_push(&way, id); tree->items[id].depth; vec_push(&way, id))
		id = tree->items[id].parent;
	while (way.count--) {
		if (branch->parent)
			outline_unfold(&graph->outline, branch);
		vec_for_each(child, &branch->children) {
			if (node_of(*child)->tree == tree &&
			    node_of(*child)->id == way.items[way.count]) {
				branch = *child;
				break;
			}
		}
	}
	outline_select(&graph->outline, branch);
}

static void plant(struct graph *graph)
{
	struct outline *outline = &graph->outline;
	const struct catalog *catalog = &graph->scene->model.recording->catalog;
	uint32_t root = scene_root(graph->scene);

	outline_clear(outline);
	for (size_t task = catalog->tasks.count; task-- > 0;) {
		if (catalog->tasks.items[task].session == root)
			graph->task = (uint32_t)task;
	}
	if (graph->callees.count) {
		unfold_expensive_path(graph, add_node(graph, &outline->root, &graph->callers, 0),
				      CALLERS_AT_FIRST);
		outline_select(outline, add_node(graph, &outline->root, &graph->callees, 0));
		unfold_expensive_path(graph, outline->cursor, 1);
	} else if (root != NO_NODE && graph->scene->model.tree.items[root].first_child != NO_NODE) {
		add_node(graph, &outline->root, &graph->scene->model.tree, root);
		outline_select(outline,
			       unfold_expensive_path(graph, outline->cursor, DEEPEST_AT_FIRST));
	}
}

static void start(struct graph *graph, struct scene *scene)
{
	graph->scene = scene;
	graph->outline = (struct outline){ graph, sizeof(struct node), MOST_UNFOLDED,
					   .list_children = list_children };
}

static void graph_open(void *state, struct scene *scene)
{
	start(state, scene);
	paths_sort(&scene->model.tree, true);
	plant(state);
}

static void function_open(void *state, struct scene *scene)
{
	struct graph *graph = state;

	start(graph, scene);
	if (scene->focus.function != NO_FUNCTION &&
	    paths_around(scene->model.recording, &scene->model.tree, scene->focus.function,
			 &graph->callers, &graph->callees))
		plant(graph);
}

static void graph_close(void *state)
{
	struct graph *graph = state;

	outline_clear(&graph->outline);
	vec_free(&graph->callers);
	vec_free(&graph->callees);
}

static struct column column_of(enum graph_field field)
{
	const char *name = graph_fields.names[field];

	for (enum report_field like = 0; like < REPORT_FIELD_COUNT; like++) {
		if (strcmp(report_columns[like].name, name) == 0)
			return report_columns[like];
	}
	return (struct column){ name, "Address", .width = ADDRESS_WIDTH };
}

static bool is_shown(const struct scene *scene, enum graph_field field)
{
	return (scene->graph_fields & FIELD_BIT(field)) &&
	       (model_has_times(&scene->model) || field == GRAPH_ADDRESS);
}

static void draw_heading(const struct graph *graph, struct pen *pen)
{
	for (enum graph_field field = 0; field < GRAPH_FIELD_COUNT; field++) {
		struct column column = column_of(field);

		if (is_shown(graph->scene, field))
			draw_column_heading(pen, &column, false);
	}
	pen_printf(pen, STYLE_HEADING, "%-*s", SHARE_WIDTH, "Share");
}

static void draw_field(const struct graph *graph, const struct call_node *figures,
		       enum graph_field field, struct pen *pen)
{
	struct column column = column_of(field);
	uint64_t value =
		graph_field_value(graph->scene->model.recording, figures, field, graph->task);

	if (field == GRAPH_ADDRESS)
		pen_printf(pen, STYLE_PLAIN, "%*llx ", ADDRESS_WIDTH, (unsigned long long)value);
	else
		draw_cell(pen, &column,
			  (struct cell){ value, .is_uncertain =
							graph_field_is_uncertain(figures, field) });
}

static void draw_label(const struct graph *graph, const struct node *node, struct pen *pen)
{
	const struct scene *scene = graph->scene;
	const struct call_node *figures = figures_of(node);
	auto_free char *label = node->tree == &scene->model.tree
					? scene_node_label(scene, node->tree, node->id)
					: scene_function_label(scene, figures->function);

	if (node->tree != &scene->model.tree && !figures->depth)
		pen_text(pen, STYLE_HEADING,
			 node->tree == &graph->callers ? "Callers of " : "Called by ");
	pen_text(pen,
		 figures->depth ? scene_style_of_function(scene, figures->function) : STYLE_HEADING,
		 label);
	if (figures->calls)
		pen_printf(pen, STYLE_FAINT, " %s%s", glyph(GLYPH_TIMES),
			   count_figure(figures->calls).text);
}

static void draw_row(const struct graph *graph, const struct node *node, struct pen pen)
{
	const struct scene *scene = graph->scene;
	const struct call_node *figures = figures_of(node);
	bool is_program = node->tree == &scene->model.tree && !figures->depth;
	const struct branch *whole = node->branch.level ? node->branch.parent : &node->branch;

	for (enum graph_field field = 0; field < GRAPH_FIELD_COUNT; field++) {
		if (!is_shown(scene, field))
			continue;
		if (is_program && field != GRAPH_TOTAL)
			pen.x += (int)column_of(field).width + 1;
		else
			draw_field(graph, figures, field, &pen);
	}
	draw_share(&pen, share_of(figures->total, whole->weight));
	outline_draw_stem(&graph->outline, &node->branch, &pen);
	draw_label(graph, node, &pen);
}

static void graph_draw(void *state, struct area area)
{
	struct graph *graph = state;
	const char *heaviest =
		model_has_times(&graph->scene->model) ? "longest first" : "most calls first";
	struct pen pen = pen_at(area, 0);

	if (!graph->outline.cursor) {
		draw_nothing(area);
		return;
	}
	draw_heading(graph, &pen);

	struct branch *branch = outline_frame(&graph->outline, area.height - 1, pen.right - pen.x);

	pen_printf(&pen, STYLE_HEADING, "Function, %s",
		   graph->is_in_call_order ? "in order of first call" : heaviest);
	for (int row = 1; branch && row < area.height; row++, branch = outline_next(branch))
		draw_row(graph, node_of(branch),
			 pen_for_row(area, row, branch == graph->outline.cursor));
}

static void turn_order(struct graph *graph)
{
	struct node selected = *node_of(graph->outline.cursor);

	graph->is_in_call_order = !graph->is_in_call_order;
	paths_sort(&graph->callers, !graph->is_in_call_order);
	paths_sort(graph->callees.count ? &graph->callees : &graph->scene->model.tree,
		   !graph->is_in_call_order);
	plant(graph);
	select_node(graph, selected.tree, selected.id);
}

static enum request graph_handle(void *state, enum request request)
{
	struct graph *graph = state;
	const struct node *cursor = node_of(graph->outline.cursor);

	if (!cursor)
		return REQUEST_NONE;
	if (request == REQUEST_FIND_NEXT || request == REQUEST_FIND_PREVIOUS)
		select_node(graph, cursor->tree,
			    scene_search_tree(graph->scene, cursor->tree, cursor->id,
					      request == REQUEST_FIND_PREVIOUS));
	else if (request == REQUEST_SORT)
		turn_order(graph);
	else
		outline_handle(&graph->outline, request);
	return REQUEST_NONE;
}

static enum request graph_click(void *state, int x, int y)
{
	struct graph *graph = state;

	(void)x;
	outline_click(&graph->outline, y - 1);
	return REQUEST_NONE;
}

static const char *graph_work(void *state, double *progress)
{
	struct graph *graph = state;

	*progress = (double)graph->outline.unfoldings_done / MOST_UNFOLDED;
	if (outline_work(&graph->outline))
		return "unfolding";
	scene_tell_if_cut_off(graph->scene, &graph->outline);
	return NULL;
}

static void graph_tell_focus(void *state)
{
	struct graph *graph = state;
	const struct node *cursor = node_of(graph->outline.cursor);

	if (cursor && graph->callees.count)
		focus_on_function(graph->scene, figures_of(cursor)->function);
	else if (cursor)
		focus_on_node(graph->scene, cursor->tree, cursor->id);
}

static bool graph_seek_focus(void *state)
{
	struct graph *graph = state;
	const struct outline *outline = &graph->outline;
	uint32_t id = focus_find_node(graph->scene);

	if (!outline->cursor ||
	    node_of(outline->root.children.items[0])->id != graph->scene->session)
		plant(graph);
	if (id != NO_NODE)
		select_node(graph, &graph->scene->model.tree, id);
	return true;
}

static const struct key_help keys[] = {
	TREE_KEYS,
	{ { REQUEST_SORT, REQUEST_FIELDS }, "change order, columns" },
	{ { REQUEST_SESSIONS }, "choose the program" },
	{},
};

const struct view graph_view = {
	.keys = keys,
	.name = "Graph",
	.hints = "Enter fold  g callers  m slowest call  s order  f fields",
	.part = PART_TREE,
	.state_size = sizeof(struct graph),
	.open = graph_open,
	.close = graph_close,
	.draw = graph_draw,
	.handle = graph_handle,
	.click = graph_click,
	.work = graph_work,
	.tell_focus = graph_tell_focus,
	.seek_focus = graph_seek_focus,
};

const struct view function_view = {
	.keys = keys,
	.name = "Function",
	.hints = "Enter fold  g go to this one  m slowest call  Backspace back",
	.part = PART_TREE,
	.state_size = sizeof(struct graph),
	.open = function_open,
	.close = graph_close,
	.draw = graph_draw,
	.handle = graph_handle,
	.click = graph_click,
	.work = graph_work,
	.tell_focus = graph_tell_focus,
};
