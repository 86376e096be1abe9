#include "views/tui/chart.h"

#define MOST_LEVELS 2048
#define NARROWEST_CALL 3 /* columns; narrower neighbours of one function share a box */

uint64_t window_time_of(const struct window *window, int column)
{
	unsigned __int128 halves = (unsigned __int128)window->length * (unsigned)(2 * column + 1);

	return window->start + (uint64_t)(halves / (unsigned)(2 * window->columns));
}

int window_column_of(const struct window *window, uint64_t time)
{
	unsigned __int128 offset = MIN(time - MIN(time, window->start), window->length - 1);

	return (int)((2 * offset + 1) * (unsigned)window->columns / window->length / 2);
}

void chart_clear(struct chart *chart)
{
	stack_reader_close(take_pointer(chart->stacks));
	vec_free(&chart->column_ends);
	vec_free(&chart->frames);
	chart->filled_height = 0;
}

void chart_add_column(struct chart *chart, const struct recording *recording,
		      const struct window *window)
{
	const struct sampled_frame *frames = NULL;
	uint64_t time = window_time_of(window, (int)chart->column_ends.count);

	if (!chart->stacks)
		chart->stacks = stack_reader_open(recording, chart->task);

	size_t depth = stack_reader_stack_at(chart->stacks, time, &frames);

	depth = MIN(depth, MOST_LEVELS);
	for (size_t level = 0; level < depth; level++)
		vec_push(&chart->frames, frames[level]);
	vec_push(&chart->column_ends, chart->frames.count);
	chart->filled_height = MAX(chart->filled_height, (int)depth);
	chart->height = MAX(chart->height, chart->filled_height);
	if (!chart_is_full(chart, window))
		return;
	chart->height = chart->filled_height;
	stack_reader_close(take_pointer(chart->stacks));
}

static size_t column_start(const struct chart *chart, int column)
{
	return column ? chart->column_ends.items[column - 1] : 0;
}

int chart_depth(const struct chart *chart, int column)
{
	if (column < 0 || (size_t)column >= chart->column_ends.count)
		return 0;
	return (int)(chart->column_ends.items[column] - column_start(chart, column));
}

const struct sampled_frame *chart_frame(const struct chart *chart, int column, int level)
{
	if (level < 0 || level >= chart_depth(chart, column))
		return NULL;
	return &chart->frames.items[column_start(chart, column) + (size_t)level];
}

static bool is_same_call(const struct sampled_frame *frame, const struct sampled_frame *other)
{
	return other && other->function == frame->function &&
	       other->entry_time == frame->entry_time;
}

static struct chart_box call_at(const struct chart *chart, int column, int level)
{
	const struct sampled_frame *frame = chart_frame(chart, column, level);
	struct chart_box box = { column, column + 1, false };

	while (is_same_call(frame, chart_frame(chart, box.first - 1, level)))
		box.first--;
	while (is_same_call(frame, chart_frame(chart, box.end, level)))
		box.end++;
	return box;
}

static bool is_narrow_call_of(const struct chart *chart, int column, int level, uint32_t function)
{
	const struct sampled_frame *frame = chart_frame(chart, column, level);

	if (!frame || frame->function != function)
		return false;

	struct chart_box call = call_at(chart, column, level);

	return call.end - call.first < NARROWEST_CALL;
}

struct chart_box chart_box_at(const struct chart *chart, int column, int level)
{
	uint32_t function = chart_frame(chart, column, level)->function;
	struct chart_box box = call_at(chart, column, level);
	int width = box.end - box.first;

	if (width >= NARROWEST_CALL)
		return box;
	while (is_narrow_call_of(chart, box.first - 1, level, function))
		box.first--;
	while (is_narrow_call_of(chart, box.end, level, function))
		box.end++;
	box.holds_many = box.end - box.first > width;
	return box;
}
