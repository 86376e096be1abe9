/* replay_columns: the fields that replay prints before the bar. */
#pragma once

#include "analysis/walk.h"
#include "views/output.h"

enum replay_field {
	REPLAY_DURATION,
	REPLAY_TID,
	REPLAY_ADDRESS,
	REPLAY_TIME,
	REPLAY_DELTA,
	REPLAY_ELAPSED,
	REPLAY_TASK,
	REPLAY_MODULE,
	REPLAY_FIELD_COUNT
};

struct replay_columns {
	enum replay_field fields[REPLAY_FIELD_COUNT];
	size_t count;
	uint64_t origin; /* of the elapsed time */
	bool are_defaults;
	uint32_t tid; /* of the line before, and the text that it gave */
	char tid_text[24];
	size_t tid_length;
};

/* What the fields of one line show. */
struct replay_cells {
	uint64_t time, previous_time, duration;
	const struct walk_task *task;
	uint32_t place; /* a function, or NO_FUNCTION */
	bool is_backtrace;
};

/* `text` is the value of -f, or NULL. Without it, `leading` comes before the defaults. */
struct error *replay_columns_choose(const char *text, const enum replay_field *leading,
				    struct replay_columns *out);

void replay_columns_print_header(const struct replay_columns *columns, struct output *output,
				 bool shows_source);

/* `cells` is NULL for blanks. */
void replay_columns_print(struct replay_columns *columns, struct output *output,
			  const struct recording *recording, const struct replay_cells *cells);
