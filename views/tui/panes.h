/* panes: draws the source or the histogram of the selected function, below the current view. */
#pragma once

#include "views/tui/view.h"

/* Keeps the file that was read last. Zero is ready. */
struct source_pane {
	char *path;
	struct error *failure;
	struct bytes text;
	VEC(char *) lines;
};

void source_pane_draw(struct source_pane *pane, struct scene *scene, struct area area);
void source_pane_free(struct source_pane *pane);

/* Lends the terminal to $EDITOR, at the function's line. */
void source_edit(struct scene *scene);

void histogram_pane_draw(struct scene *scene, struct area area);
