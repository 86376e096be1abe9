#include "views/tui/outline.h"

#include <limits.h>

#include "views/tui/scroller.h"

#define INDENT 2
#define LEAST_NAME_WIDTH 16
#define MARGIN 2 /* rows kept in view beyond the cursor */

void outline_clear(struct outline *outline)
{
	vec_for_each(node, &outline->nodes) {
		vec_free(&(*node)->children);
		free(*node);
	}
	vec_free(&outline->nodes);
	vec_free(&outline->root.children);
	vec_free(&outline->unfoldings);
	outline->cursor = outline->top = NULL;
	outline->unfoldings_done = outline->outdent = 0;
}

void *outline_add(struct outline *outline, struct branch *parent, uint64_t weight,
		  bool has_children)
{
	struct branch *branch = xcalloc(1, outline->node_size);

	*branch = (struct branch){
		.parent = parent,
		.weight = weight,
		.index = (uint32_t)parent->children.count,
		.level = parent->parent ? parent->level + 1 : 0,
		.has_children = has_children,
	};
	vec_push(&parent->children, branch);
	vec_push(&outline->nodes, branch);
	if (!outline->cursor)
		outline->cursor = outline->top = branch;
	return branch;
}

void outline_unfold(struct outline *outline, struct branch *branch)
{
	branch->is_unfolded = branch->has_children;
	if (!branch->has_children || branch->was_asked)
		return;
	branch->was_asked = true;
	outline->list_children(outline->owner, branch);
}

void outline_select(struct outline *outline, struct branch *branch)
{
	for (struct branch *above = branch->parent; above; above = above->parent)
		above->is_unfolded = true;
	outline->cursor = branch;
}

struct branch *outline_heaviest_child(const struct branch *branch)
{
	struct branch *heaviest = NULL;

	vec_for_each(child, &branch->children) {
		if (!heaviest || (*child)->weight > heaviest->weight)
			heaviest = *child;
	}
	return heaviest;
}

static struct branch *sibling(const struct branch *branch, int direction)
{
	size_t index = (size_t)branch->index + (size_t)direction;

	return index < branch->parent->children.count ? branch->parent->children.items[index]
						      : NULL;
}

static struct branch *shown_parent(const struct branch *branch)
{
	return branch->level ? branch->parent : NULL;
}

static bool shows_children(const struct branch *branch)
{
	return branch->is_unfolded && branch->children.count;
}

struct branch *outline_next(const struct branch *branch)
{
	if (shows_children(branch))
		return branch->children.items[0];
	while (branch && !sibling(branch, 1))
		branch = shown_parent(branch);
	return branch ? sibling(branch, 1) : NULL;
}

static struct branch *last_shown_in(struct branch *branch)
{
	while (shows_children(branch))
		branch = vec_last(&branch->children);
	return branch;
}

static struct branch *previous(const struct branch *branch)
{
	return sibling(branch, -1) ? last_shown_in(sibling(branch, -1)) : shown_parent(branch);
}

/* Stops at the first or last row. */
static struct branch *rows_away(struct branch *branch, int rows)
{
	for (; rows; rows += rows < 0 ? 1 : -1)
		branch = (rows < 0 ? previous(branch) : outline_next(branch)) ?: branch;
	return branch;
}

static void fold_subtree(struct branch *top)
{
	auto_vec VEC(struct branch *) left = {};

	vec_push(&left, top);
	while (left.count) {
		struct branch *branch = left.items[--left.count];

		branch->is_unfolded = false;
		vec_for_each(child, &branch->children)
			vec_push(&left, *child);
	}
}

static void start_unfolding(struct outline *outline, unsigned levels)
{
	outline->unfoldings.count = outline->unfoldings_done = 0;
	vec_push(&outline->unfoldings, (struct unfolding){ outline->cursor, levels });
}

bool outline_take_cut_off(struct outline *outline)
{
	if (outline->unfoldings_done < outline->most_unfolded ||
	    outline->unfoldings_done == outline->unfoldings.count)
		return false;
	outline->unfoldings.count = outline->unfoldings_done = 0;
	return true;
}

/* Level by level, so that the limit leaves the deepest folded. */
bool outline_work(struct outline *outline)
{
	if (outline->unfoldings_done >= MIN(outline->unfoldings.count, outline->most_unfolded))
		return false;

	struct unfolding next = outline->unfoldings.items[outline->unfoldings_done];

	outline_unfold(outline, next.branch);
	if (next.branch->is_growing)
		return false;
	outline->unfoldings_done++;
	vec_for_each(child, &next.branch->children) {
		if (next.levels && (*child)->has_children)
			vec_push(&outline->unfoldings,
				 (struct unfolding){ *child, next.levels - 1 });
	}
	return true;
}

static bool handle_folding(struct outline *outline, enum request request)
{
	struct branch *cursor = outline->cursor;

	if (request == REQUEST_UNFOLD_CHILDREN || request == REQUEST_UNFOLD_ALL) {
		start_unfolding(outline, request == REQUEST_UNFOLD_ALL ? UINT_MAX : 1);
		return true;
	}
	if (request == REQUEST_FOLD_ALL) {
		fold_subtree(cursor);
	} else if (request == REQUEST_FOLD_CHILDREN) {
		vec_for_each(child, &cursor->children)
			(*child)->is_unfolded = false;
	} else if ((request == REQUEST_CHOOSE || request == REQUEST_LEFT) && cursor->is_unfolded) {
		cursor->is_unfolded = false;
	} else if ((request == REQUEST_CHOOSE || request == REQUEST_RIGHT) &&
		   !cursor->is_unfolded) {
		outline_unfold(outline, cursor);
	} else {
		return false;
	}
	outline->unfoldings.count = outline->unfoldings_done = 0;
	return true;
}

static void turn_page(struct outline *outline, int rows)
{
	outline->cursor = rows_away(outline->cursor, rows);
	outline->top = rows_away(outline->top, rows);
}

bool outline_handle(struct outline *outline, enum request request)
{
	struct branch *cursor = outline->cursor;

	if (!cursor || handle_folding(outline, request))
		return true;
	switch (request) {
	case REQUEST_UP:
	case REQUEST_DOWN:
		outline->cursor = rows_away(cursor, request == REQUEST_UP ? -1 : 1);
		return true;
	case REQUEST_PAGE_UP:
	case REQUEST_PAGE_DOWN:
		turn_page(outline, request == REQUEST_PAGE_UP ? -outline->height : outline->height);
		return true;
	case REQUEST_FIRST:
		outline->cursor = outline->root.children.items[0];
		return true;
	case REQUEST_LAST:
		outline->cursor = last_shown_in(vec_last(&outline->root.children));
		return true;
	case REQUEST_CENTRE:
		outline->wants_centre = true;
		return true;
	case REQUEST_NEXT_SIBLING:
	case REQUEST_PREVIOUS_SIBLING:
		outline->cursor =
			sibling(cursor, request == REQUEST_NEXT_SIBLING ? 1 : -1) ?: cursor;
		return true;
	case REQUEST_LEFT:
	case REQUEST_PARENT:
		outline->cursor = shown_parent(cursor) ?: cursor;
		return true;
	case REQUEST_RIGHT:
		outline->cursor = shows_children(cursor) ? cursor->children.items[0] : cursor;
		return true;
	case REQUEST_SLOWEST_CHILD:
		outline_unfold(outline, cursor);
		outline->cursor = outline_heaviest_child(cursor) ?: cursor;
		return true;
	default:
		return shift_handle(&outline->shift, request);
	}
}

void outline_click(struct outline *outline, int row)
{
	struct branch *branch = row >= 0 ? outline->top : NULL;

	for (; branch && row > 0; row--)
		branch = outline_next(branch);
	if (branch && branch == outline->cursor)
		handle_folding(outline, REQUEST_CHOOSE);
	else if (branch)
		outline->cursor = branch;
}

/* How many rows `branch` lies below `from`, or -1 if that is not within `limit`. */
static int rows_between(const struct branch *from, const struct branch *branch, int limit)
{
	for (int row = 0; branch && row <= limit; row++, branch = previous(branch)) {
		if (branch == from)
			return row;
	}
	return -1;
}

static void scroll_to_cursor(struct outline *outline)
{
	int height = outline->height;
	int margin = MIN(MARGIN, (height - 1) / 2);
	int row = rows_between(outline->top, outline->cursor, height + margin);

	if (row < 0 && rows_between(outline->cursor, outline->top, margin) >= 0)
		row = 0;
	if (row < 0 || outline->wants_centre)
		row = height / 2;
	row = MIN(MAX(row, margin), height - 1 - margin);

	/* No rows are left empty below while there are more above. */
	struct branch *bottom = rows_away(outline->cursor, height - 1 - row);

	outline->top = outline->wants_centre ? rows_away(outline->cursor, -row)
					     : rows_away(bottom, 1 - height);
	outline->wants_centre = false;
}

struct branch *outline_frame(struct outline *outline, int height, int width)
{
	if (!outline->cursor || height < 1)
		return NULL;

	uint32_t level = outline->cursor->level;
	uint32_t room = (uint32_t)MAX(width / 2 / INDENT, 4);

	outline->height = height;
	scroll_to_cursor(outline);
	if (level > outline->outdent + room || level < outline->outdent + 2)
		outline->outdent = level > room ? level - room * 2 / 3 : 0;
	return outline->top;
}

void outline_draw_stem(const struct outline *outline, const struct branch *branch, struct pen *pen)
{
	int start = pen->x - outline->shift;
	int levels = branch->level > outline->outdent ? (int)(branch->level - outline->outdent) : 0;
	const struct branch *above = branch->parent;

	pen->left = pen->x;
	pen->x = start;
	if (branch->level < outline->outdent) {
		pen_printf(pen, STYLE_FAINT, "%s ", glyph(GLYPH_OUTDENTED));
		return;
	}
	if (branch->level > outline->cursor->level &&
	    levels * INDENT > pen->right - start - LEAST_NAME_WIDTH) {
		pen->x = MAX(pen->right - LEAST_NAME_WIDTH, start);
		pen_printf(pen, STYLE_FAINT, "%s ", glyph(GLYPH_INDENTED));
		return;
	}
	for (int i = levels - 1; i >= 0; i--, above = above->parent) {
		pen->x = start + i * INDENT;
		if (sibling(above, 1))
			pen_fill(pen, STYLE_FAINT, glyph(GLYPH_GUIDE), pen->x + 1);
	}
	pen->x = start + levels * INDENT;
	if (branch->has_children)
		pen_text(pen, STYLE_PLAIN,
			 glyph(branch->is_unfolded ? GLYPH_UNFOLDED : GLYPH_FOLDED));
	pen->x = start + (levels + 1) * INDENT;
}
