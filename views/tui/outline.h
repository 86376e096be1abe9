/*
 * outline: a foldable tree on the screen, with its cursor and its keys.
 *
 * Children are asked for when a node is first unfolded, and may arrive later. Nothing here takes
 * longer with a larger tree, except folding a subtree; unfolding one is done in steps.
 */
#pragma once

#include "views/tui/keys.h"
#include "views/tui/pen.h"

/* The first member of the owner's own node. */
struct branch {
	struct branch *parent;
	VEC(struct branch *) children;
	uint64_t weight;
	uint32_t index, level;
	bool has_children;
	bool was_asked, is_unfolded;
	bool is_growing; /* set by the owner while more children are to come */
};

struct unfolding {
	struct branch *branch;
	unsigned levels; /* below it */
};

struct outline {
	/* Set by the owner. */
	void *owner;
	size_t node_size;
	size_t most_unfolded; /* by one key */
	void (*list_children)(void *owner, struct branch *branch);

	struct branch root;          /* not shown */
	struct branch *cursor, *top; /* NULL while the tree is empty */
	VEC(struct branch *) nodes;
	VEC(struct unfolding) unfoldings;
	size_t unfoldings_done;
	int height;
	uint32_t outdent; /* levels cut off on the left */
	int shift;        /* columns cut off besides */
	bool wants_centre;
};

/* Frees the nodes, and leaves the outline ready for new ones. */
void outline_clear(struct outline *outline);

/* Returns a node of zeroes, at the end of `parent`, which may be the root. */
void *outline_add(struct outline *outline, struct branch *parent, uint64_t weight,
		  bool has_children);

void outline_unfold(struct outline *outline, struct branch *branch);

/* Unfolds what lies above a node, and puts the cursor on it. */
void outline_select(struct outline *outline, struct branch *branch);

struct branch *outline_heaviest_child(const struct branch *branch);

/* False if the request means nothing to a tree. */
bool outline_handle(struct outline *outline, enum request request);

/* A click selects a row; on the selected row it folds or unfolds. */
void outline_click(struct outline *outline, int row);

/* Goes on with unfolding a subtree. False if there is nothing to do at present. */
bool outline_work(struct outline *outline);

/* True, once, if unfolding has stopped at the limit. */
bool outline_take_cut_off(struct outline *outline);

/* Scrolls to the cursor and returns the first row. `width` is the room for names. */
struct branch *outline_frame(struct outline *outline, int height, int width);

/* The row below, or NULL. */
struct branch *outline_next(const struct branch *branch);

/* The indentation and the fold mark. What follows is shifted with them. */
void outline_draw_stem(const struct outline *outline, const struct branch *branch, struct pen *pen);
