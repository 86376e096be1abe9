/* figures: numbers and boxes as every view of the TUI shows them. */
#pragma once

#include "cmds/tui/pen.h"

struct figure {
	char text[32];
};

/* "1.234 us", without padding. */
struct figure duration_figure(uint64_t ns);

/* "1,234,567" */
struct figure count_figure(uint64_t count);

/* 0 if `whole` is. */
double share_of(uint64_t part, uint64_t whole);

#define SHARE_WIDTH 14

/* A percentage and a bar, SHARE_WIDTH wide with the space that follows. */
void draw_share(struct pen *pen, double share);

struct box {
	const char *label;
	int width;
	bool is_chosen, is_match;
	bool holds_many; /* calls that are too short to tell apart */
};

/* A box of a flame chart. Its colour follows from its label. */
void draw_box(struct pen pen, const struct box *box);
