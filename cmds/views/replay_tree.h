/* replay_tree: turns steps into the nested lines of replay. */
#pragma once

#include "cmds/views/replay_lines.h"

/* Walks the recording and prints its calls. Frames that stay open go to `list_open_frame`. */
void replay_tree_print(struct replay_printer *printer, const struct walk_options *options,
		       step_visitor *list_open_frame, void *context);
