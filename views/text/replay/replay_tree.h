/* replay_tree: turns steps into the nested lines of replay. */
#pragma once

#include "views/text/replay/replay_lines.h"

/* Walks the recording and prints its calls. Frames that stay open go to `list_open_frame`. */
void replay_tree_print(struct replay_printer *printer, const struct walk_options *options,
		       step_visitor *list_open_frame, void *context);

/* For a recording whose catalog still grows. */
struct replay_tree;

struct replay_tree *replay_tree_new(struct replay_printer *printer);
void replay_tree_free(struct replay_tree *tree);

/* A step_visitor, with the tree as its context. */
bool replay_tree_take(void *context, const struct step *step);

/* Prints the entry that is waiting to share a line with its exit. */
void replay_tree_pause(struct replay_tree *tree);
