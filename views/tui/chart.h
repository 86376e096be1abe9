/*
 * chart: one thread's flame chart over a window of time, a column of the screen at a time.
 *
 * Each column holds the calls that were open at its middle, so its cost does not depend on how
 * many calls the window holds.
 */
#pragma once

#include "analysis/browse/stack_reader.h"

struct window {
	uint64_t start, length;
	int columns;
};

uint64_t window_time_of(const struct window *window, int column);
int window_column_of(const struct window *window, uint64_t time);

struct chart {
	uint32_t task;
	int height;        /* levels; while it is being filled, no fewer than it had */
	int filled_height; /* of the columns so far */
	struct stack_reader *stacks;
	VEC(size_t) column_ends; /* in `frames` */
	VEC(struct sampled_frame) frames;
};

/* Makes it empty, for another window. */
void chart_clear(struct chart *chart);

static inline bool chart_is_full(const struct chart *chart, const struct window *window)
{
	return chart->column_ends.count >= (size_t)window->columns;
}

void chart_add_column(struct chart *chart, const struct recording *recording,
		      const struct window *window);

/* 0, or NULL, where there is nothing, or nothing yet. */
int chart_depth(const struct chart *chart, int column);
const struct sampled_frame *chart_frame(const struct chart *chart, int column, int level);

/* The columns of one call, or of neighbouring calls of one function that are all narrow. */
struct chart_box {
	int first, end;
	bool holds_many;
};

/* There must be a frame at that place. */
struct chart_box chart_box_at(const struct chart *chart, int column, int level);
