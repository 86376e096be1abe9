/* replay_lines: formats each kind of line that replay prints. Only replay_tree.c calls it. */
#pragma once

#include "views/text/replay/replay_columns.h"
#include "views/text/replay/replay_options.h"

struct replay_printer {
	const struct replay_options *args;
	const struct recording *recording;
	const struct filter_table *rules;
	struct replay_columns columns;
	struct output output;
	uint32_t last_thread; /* of the line before, or NO_TASK */
};

/* A step, with its indentation and the cells of its line. */
struct replay_line {
	struct replay_cells cells;
	const uint8_t *payload;
	uint32_t payload_size;
	uint32_t id; /* the function, or the event type */
	uint32_t indent;
	uint32_t column; /* more levels, for --column-view */
	uint8_t cause;
	const char *callsite; /* safe to print, or NULL */
};

/* These return false once the output has failed. */
bool replay_print_entry(struct replay_printer *printer, const struct replay_line *entry);
bool replay_print_exit(struct replay_printer *printer, const struct replay_line *exit);
bool replay_print_leaf(struct replay_printer *printer, const struct replay_line *entry,
		       const struct replay_line *exit);
bool replay_print_event(struct replay_printer *printer, const struct replay_line *event);

/* A comment of `text`, which is safe to print. */
bool replay_print_remark(struct replay_printer *printer, const struct replay_line *line,
			 const char *text, enum color color);
