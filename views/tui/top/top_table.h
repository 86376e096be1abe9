/* top_table: draws the screen of `top` and handles its keys. Only top.c uses it. */
#pragma once

#include "analysis/activity.h"
#include "analysis/browse/search.h"
#include "views/tui/prompt.h"
#include "views/tui/scroller.h"

/* Zero, with a recording and a title, is ready. */
struct top_table {
	const struct recording *recording;
	const char *title;
	const char *state;     /* such as "ended", or NULL */
	struct call_cost cost; /* that is taken out */
	size_t thread_count;
	bool is_paused;

	struct activity_rows all, shown;
	unsigned sort_column;
	struct scroller scroller;
	struct query query;
	struct prompt prompt;
	bool is_typing, shows_help;
};

void top_table_free(struct top_table *table);

/* False if the user wants to quit. */
bool top_table_take_input(struct top_table *table, struct input input);
void top_table_draw(struct top_table *table);
