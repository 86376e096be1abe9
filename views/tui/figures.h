/* figures: formats numbers and draws bars and boxes, so that all views of the TUI look alike. */
#pragma once

#include "views/text/table.h"
#include "views/tui/pen.h"

struct figure {
	char text[32];
};

/* "1.234 us", without padding. */
struct figure duration_figure(uint64_t ns);

/* "1,234,567" */
struct figure count_figure(uint64_t count);

/* "1.2us" and "12k": at most 5 and 4 columns. */
struct figure short_duration_figure(uint64_t ns);
struct figure short_count_figure(uint64_t count);

/* The least of 1, 2, 5, 10, 20 and so on that is no less than `least`. */
uint64_t round_step(uint64_t least);

/* A mark on a scale that runs up to `end`, with the digits that tell marks `step` apart. */
struct figure moment_figure(uint64_t ns, uint64_t step, uint64_t end);

/* 0 if `whole` is. */
double share_of(uint64_t part, uint64_t whole);

#define SHARE_WIDTH 14

/* A percentage and a bar, SHARE_WIDTH wide with the space that follows. */
void draw_share(struct pen *pen, double share);

/* With the space that follows. */
int column_width(const struct column *column);
void draw_column_heading(struct pen *pen, const struct column *column, bool is_sort_key);
void draw_cell(struct pen *pen, const struct column *column, struct cell cell);

/* Returns the rest of the area. */
struct area draw_pane_title(struct area area, const char *title);

struct box {
	const char *label;
	int width;
	bool is_chosen, is_match;
	bool holds_many; /* calls that are too short to tell apart */
	bool is_waiting; /* time off the CPU */
};

/* A box of a flame chart. Its colour follows from its label. */
void draw_box(struct pen pen, const struct box *box);
