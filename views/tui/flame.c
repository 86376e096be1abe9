/* flame: the merged calls as boxes as wide as their time, with callees below their caller. */
#include "views/tui/figures.h"
#include "views/tui/view.h"

#define TOP_ROWS 1

struct placed {
	uint32_t node, depth;
	double left, width; /* in columns */
};

struct flame {
	struct scene *scene;
	const struct call_tree *tree;
	uint32_t zoomed, selected; /* NO_NODE if there is nothing to show */
	uint32_t top;              /* the depth of the first row */
	int columns, rows;
	VEC(struct placed) boxes; /* row after row, each from the left */
};

static const struct call_node *node_at(const struct flame *flame, uint32_t id)
{
	return &flame->tree->items[id];
}

static int first_column(const struct placed *box)
{
	return (int)(box->left + 0.5);
}

static int end_column(const struct placed *box)
{
	return (int)(box->left + box->width + 0.5);
}

static bool lies_within(const struct flame *flame, uint32_t node, uint32_t outer)
{
	while (node_at(flame, node)->depth > node_at(flame, outer)->depth)
		node = node_at(flame, node)->parent;
	return node == outer;
}

static double width_of(const struct flame *flame, uint32_t node)
{
	return flame->columns *
	       share_of(node_at(flame, node)->total, node_at(flame, flame->zoomed)->total);
}

/* Zooms out until the selection is inside, and then in until it can be seen. */
static void bring_into_view(struct flame *flame)
{
	uint32_t selected = flame->selected, zoomed = flame->zoomed;

	if (lies_within(flame, zoomed, selected) ||
	    (lies_within(flame, selected, zoomed) && width_of(flame, selected) >= 1))
		return;
	for (flame->zoomed = selected; node_at(flame, flame->zoomed)->depth;) {
		zoomed = flame->zoomed;
		flame->zoomed = node_at(flame, zoomed)->parent;
		if (width_of(flame, selected) < NARROWEST_SELECTION) {
			flame->zoomed = zoomed;
			return;
		}
	}
}

static void place_children(struct flame *flame, struct placed parent)
{
	double left = parent.left;

	for (uint32_t id = node_at(flame, parent.node)->first_child; id != NO_NODE;
	     id = node_at(flame, id)->next_sibling) {
		struct placed box = { id, parent.depth + 1, left, width_of(flame, id) };

		if (box.width >= 1)
			vec_push(&flame->boxes, box);
		left += box.width;
	}
}

static void lay_out(struct flame *flame)
{
	uint32_t depth = node_at(flame, flame->selected)->depth;
	uint32_t rows = (uint32_t)MAX(flame->rows, 1), below = MIN(rows / 2, 4);

	bring_into_view(flame);
	flame->top = MIN(flame->top, depth - (depth > 0 && rows > 2));
	flame->top = MAX(flame->top + rows, depth + below + 1) - rows;
	vec_resize(&flame->boxes, node_at(flame, flame->zoomed)->depth + 1);
	for (uint32_t i = (uint32_t)flame->boxes.count, id = flame->zoomed; i-- > 0;
	     id = node_at(flame, id)->parent)
		flame->boxes.items[i] = (struct placed){ id, i, 0, flame->columns };
	for (size_t i = flame->boxes.count - 1; i < flame->boxes.count; i++) {
		if (flame->boxes.items[i].depth < flame->top + rows)
			place_children(flame, flame->boxes.items[i]);
	}
}

static void start_at_root(struct flame *flame)
{
	uint32_t root = scene_root(flame->scene);
	bool is_empty = root == NO_NODE || node_at(flame, root)->first_child == NO_NODE;

	flame->zoomed = flame->selected = is_empty ? NO_NODE : root;
}

static void flame_open(void *state, struct scene *scene)
{
	struct flame *flame = state;

	*flame = (struct flame){ scene, &scene->model.tree, .columns = terminal_width() };
	start_at_root(flame);
}

static void flame_close(void *state)
{
	struct flame *flame = state;

	vec_free(&flame->boxes);
}

static void draw_details(const struct flame *flame, struct pen pen)
{
	const struct call_node *node = node_at(flame, flame->selected);
	auto_free char *label = scene_node_label(flame->scene, flame->tree, flame->selected);
	uint64_t whole = node_at(flame, paths_root_of(flame->tree, flame->selected))->total;

	pen_text(&pen, STYLE_HEADING, label);
	if (!model_has_times(&flame->scene->model)) {
		pen_printf(&pen, STYLE_PLAIN, "  %s calls with those below, %.1f%% of all",
			   count_figure(node->total).text, 100 * share_of(node->total, whole));
		return;
	}
	pen_printf(&pen, STYLE_PLAIN, "  %s, %.1f%% of all", duration_figure(node->total).text,
		   100 * share_of(node->total, whole));
	if (node->depth)
		pen_printf(&pen, STYLE_PLAIN, ", self %s, %s%s", duration_figure(node->self).text,
			   glyph(GLYPH_TIMES), count_figure(node->calls).text);
}

static void draw_boxes(struct flame *flame, struct area area)
{
	const struct scene *scene = flame->scene;

	flame->columns = area.width;
	flame->rows = area.height - TOP_ROWS;
	lay_out(flame);
	vec_for_each(box, &flame->boxes) {
		if (box->depth < flame->top)
			continue;

		const struct call_node *node = node_at(flame, box->node);
		auto_free char *label = scene_node_label(scene, flame->tree, box->node);
		struct pen pen = pen_at(area, TOP_ROWS + (int)(box->depth - flame->top));

		pen.x += first_column(box);
		draw_box(pen,
			 &(struct box){ label, end_column(box) - first_column(box),
					box->node == flame->selected,
					query_matches(&scene->query, label),
					.is_waiting = node->depth &&
						      recording_is_waiting(scene->model.recording,
									   node->function) });
	}
}

static void flame_draw(void *state, struct area area)
{
	struct flame *flame = state;

	if (flame->selected == NO_NODE) {
		draw_nothing(area);
		return;
	}
	draw_boxes(flame, area);
	draw_details(flame, pen_at(area, 0));
}

static void flame_draw_early(struct scene *scene, struct area area)
{
	const struct call_tree *tree = model_partial_tree(&scene->model);
	size_t root_count =
		tree ? MIN(scene->model.recording->catalog.sessions.count, tree->count) : 0;
	struct flame flame = { scene, .tree = tree };
	struct pen pen = pen_at(area, 0);

	if (!root_count)
		return;
	for (uint32_t root = 0; root < root_count; root++) {
		if (tree->items[root].total > tree->items[flame.zoomed].total)
			flame.zoomed = root;
	}
	flame.selected = flame.zoomed = scene->has_chosen_session ? scene->session : flame.zoomed;
	pen_text(&pen, STYLE_FAINT,
		 "These are the calls merged so far, and their shares may change.");
	draw_boxes(&flame, area);
	flame_close(&flame);
}

/* Up to `count` boxes along the selection's row. */
static void move_along(struct flame *flame, int direction, int count)
{
	const struct placed *end = flame->boxes.items + flame->boxes.count, *box;

	for (box = flame->boxes.items; box < end && box->node != flame->selected;)
		box++;
	for (; box < end && count > 0; count--, box += direction) {
		if (box + direction < flame->boxes.items || box + direction == end ||
		    box[direction].depth != box->depth)
			return;
		flame->selected = box[direction].node;
	}
}

static uint32_t parent_of(const struct flame *flame, uint32_t id)
{
	return node_at(flame, id)->depth ? node_at(flame, id)->parent : id;
}

/* The widest child or, above the zoomed box, the child on the path to that box. */
static uint32_t widest_below(const struct flame *flame, uint32_t id)
{
	uint32_t widest = id;

	if (node_at(flame, id)->depth < node_at(flame, flame->zoomed)->depth)
		return flame->boxes.items[node_at(flame, id)->depth + 1].node;
	for (uint32_t child = node_at(flame, id)->first_child; child != NO_NODE;
	     child = node_at(flame, child)->next_sibling) {
		if (widest == id || node_at(flame, child)->total > node_at(flame, widest)->total)
			widest = child;
	}
	return widest;
}

static void zoom_out(struct flame *flame, bool fully)
{
	uint64_t total = node_at(flame, flame->zoomed)->total;

	/* A caller that is hardly wider would show the same picture. */
	while (node_at(flame, flame->zoomed)->depth &&
	       (fully || node_at(flame, flame->zoomed)->total <= total + total / 8))
		flame->zoomed = parent_of(flame, flame->zoomed);
	while (node_at(flame, flame->selected)->depth && width_of(flame, flame->selected) < 1)
		flame->selected = parent_of(flame, flame->selected);
}

static void move_vertically(struct flame *flame, int rows)
{
	for (; rows; rows += rows < 0 ? 1 : -1)
		flame->selected = (rows < 0 ? parent_of : widest_below)(flame, flame->selected);
}

static enum request flame_handle(void *state, enum request request)
{
	struct flame *flame = state;

	if (flame->selected == NO_NODE)
		return REQUEST_NONE;
	lay_out(flame);
	switch (request) {
	case REQUEST_UP:
	case REQUEST_PARENT:
	case REQUEST_PAGE_UP:
		move_vertically(flame, request == REQUEST_PAGE_UP ? -flame->rows : -1);
		break;
	case REQUEST_DOWN:
	case REQUEST_SLOWEST_CHILD:
	case REQUEST_PAGE_DOWN:
		move_vertically(flame, request == REQUEST_PAGE_DOWN ? flame->rows : 1);
		break;
	case REQUEST_LEFT:
	case REQUEST_PREVIOUS_SIBLING:
	case REQUEST_FIRST:
		move_along(flame, -1, request == REQUEST_FIRST ? flame->columns : 1);
		break;
	case REQUEST_RIGHT:
	case REQUEST_NEXT_SIBLING:
	case REQUEST_LAST:
		move_along(flame, 1, request == REQUEST_LAST ? flame->columns : 1);
		break;
	case REQUEST_CHOOSE:
	case REQUEST_ZOOM_IN:
		flame->zoomed = flame->selected;
		break;
	case REQUEST_ZOOM_OUT:
	case REQUEST_ZOOM_RESET:
		zoom_out(flame, request == REQUEST_ZOOM_RESET);
		break;
	case REQUEST_FIND_NEXT:
	case REQUEST_FIND_PREVIOUS:
		flame->selected = scene_search_tree(flame->scene, flame->tree, flame->selected,
						    request == REQUEST_FIND_PREVIOUS);
		break;
	default:
		break;
	}
	return REQUEST_NONE;
}

static enum request flame_click(void *state, int x, int y)
{
	struct flame *flame = state;

	vec_for_each(box, &flame->boxes) {
		if (y < TOP_ROWS || box->depth != flame->top + (uint32_t)(y - TOP_ROWS) ||
		    x < first_column(box) || x >= end_column(box))
			continue;
		if (box->node == flame->selected)
			return REQUEST_CHOOSE;
		flame->selected = box->node;
	}
	return REQUEST_NONE;
}

static void flame_tell_focus(void *state)
{
	struct flame *flame = state;

	if (flame->selected != NO_NODE)
		focus_on_node(flame->scene, flame->tree, flame->selected);
}

static bool flame_seek_focus(void *state)
{
	struct flame *flame = state;
	uint32_t id = focus_find_node(flame->scene);

	if (flame->zoomed == NO_NODE ||
	    paths_root_of(flame->tree, flame->zoomed) != flame->scene->session)
		start_at_root(flame);
	if (id != NO_NODE)
		flame->selected = id;
	return true;
}

static const struct key_help keys[] = {
	CHART_KEYS,
	{ { REQUEST_NEXT_SIBLING, REQUEST_PREVIOUS_SIBLING }, "next, previous box" },
	{ { REQUEST_PAGE_UP, REQUEST_PAGE_DOWN }, "a page of levels" },
	{ { REQUEST_SESSIONS }, "choose the program" },
	{},
};

const struct view flame_view = {
	.keys = keys,
	.name = "Flame",
	.hints = "Enter zoom in  - zoom out  0 all  g callers  m slowest call",
	.part = PART_TREE,
	.state_size = sizeof(struct flame),
	.open = flame_open,
	.close = flame_close,
	.draw = flame_draw,
	.draw_early = flame_draw_early,
	.handle = flame_handle,
	.click = flame_click,
	.tell_focus = flame_tell_focus,
	.seek_focus = flame_seek_focus,
};
