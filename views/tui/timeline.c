/* timeline: a flame chart for each thread, over one window of time. */
#include "views/tui/chart.h"
#include "views/tui/figures.h"
#include "views/tui/search/match_counter.h"
#include "views/tui/span_line.h"

#define TOP_ROWS 2 /* the selected call and the ruler */
#define LOWEST_BAND 6
#define TICK_SPACING 14

/* A thread's rows on the screen. */
struct band {
	struct chart chart;
	int top; /* the first level shown */
};

struct timeline {
	struct scene *scene;
	VEC(struct band) bands;
	struct window whole, window;
	int first_band, bands_shown, band_height; /* with its title */

	/* The cursor. Where the stack is not as deep as `level`, its top is selected. */
	int band, level;
	uint64_t time;

	struct span call; /* that was last looked up, if `has_call` */
	struct span_values values;
	bool has_call;
	struct search *search;
	struct match_counter counter;
	bool searches_backwards;
};

static struct chart *cursor_chart(const struct timeline *timeline)
{
	return &timeline->bands.items[timeline->band].chart;
}

static int cursor_column(const struct timeline *timeline)
{
	return window_column_of(&timeline->window, timeline->time);
}

static int cursor_level(const struct timeline *timeline)
{
	return MIN(timeline->level,
		   chart_depth(cursor_chart(timeline), cursor_column(timeline)) - 1);
}

/* NULL where the thread is in no call, or that is not known yet. */
static const struct span *selected_call(struct timeline *timeline)
{
	const struct chart *chart = cursor_chart(timeline);
	int level = cursor_level(timeline);
	const struct sampled_frame *frame = chart_frame(chart, cursor_column(timeline), level);
	struct span *call = &timeline->call;

	if (!frame)
		return NULL;
	if (!timeline->has_call || call->task != chart->task || call->depth != (uint32_t)level ||
	    call->start_time != frame->entry_time) {
		span_values_free(&timeline->values);
		timeline->has_call =
			span_find_call(timeline->scene->model.reader, chart->task,
				       frame->entry_time, frame->function, (uint32_t)level, call);
	}
	return timeline->has_call ? call : NULL;
}

static void set_window(struct timeline *timeline, uint64_t start, uint64_t length)
{
	const struct window *whole = &timeline->whole;
	struct window *window = &timeline->window;

	length = MIN(MAX(length, (uint64_t)whole->columns), whole->length);
	start = MIN(MAX(start, whole->start), whole->start + whole->length - length);
	timeline->time = MIN(MAX(timeline->time, start), start + length - 1);
	if (window->start == start && window->length == length && window->columns == whole->columns)
		return;
	*window = (struct window){ start, length, whole->columns };
	vec_for_each(band, &timeline->bands)
		chart_clear(&band->chart);
}

static uint64_t earlier(uint64_t time, uint64_t by)
{
	return time - MIN(time, by);
}

/* The moment `pivot` keeps its place on the screen. */
static void zoom(struct timeline *timeline, uint64_t pivot, bool inwards)
{
	const struct window *window = &timeline->window;
	uint64_t offset = pivot - window->start;

	if (!inwards)
		set_window(timeline, earlier(pivot, 2 * offset), 2 * window->length);
	else if (window->length > (uint64_t)window->columns)
		set_window(timeline, pivot - offset / 2, window->length / 2);
}

static void pan(struct timeline *timeline, int direction)
{
	const struct window *window = &timeline->window;
	uint64_t step = window->length / 4;

	set_window(timeline, direction < 0 ? earlier(window->start, step) : window->start + step,
		   window->length);
}

static void centre_on(struct timeline *timeline, uint64_t time, uint64_t length)
{
	length = MAX(length, (uint64_t)timeline->whole.columns);
	timeline->time = time;
	set_window(timeline, earlier(time, length / 2), length);
}

static uint64_t middle_of(const struct span *call)
{
	return call->start_time + call->total / 2;
}

static void show_call(struct timeline *timeline, const struct span *call)
{
	const struct window *window = &timeline->window;
	uint64_t middle = middle_of(call);

	vec_for_each(band, &timeline->bands) {
		if (band->chart.task == call->task)
			timeline->band = (int)(band - timeline->bands.items);
	}
	timeline->level = (int)MIN(call->depth, INT32_MAX);
	if (call->total / NARROWEST_SELECTION <= window->length / (uint64_t)window->columns)
		centre_on(timeline, middle, call->total * 4);
	else if (middle < window->start || middle >= window->start + window->length)
		centre_on(timeline, middle, MAX(window->length, call->total));
	else
		timeline->time = middle;
}

static void timeline_open(void *state, struct scene *scene)
{
	const struct recording *calls = scene->model.calls;
	struct timeline *timeline = state;
	uint64_t start = UINT64_MAX, end = 0;

	timeline->scene = scene;
	for (uint32_t task = 0; task < calls->catalog.tasks.count; task++) {
		if (!model_shows_task(&scene->model, task))
			continue;

		struct span span = span_of_task(calls, task);

		start = MIN(start, span.start_time);
		end = MAX(end, span.end_time);
		vec_push(&timeline->bands, { .chart.task = task });
	}
	start = MIN(start, end);
	timeline->whole = (struct window){ start, MAX(end - start, 1), terminal_width() };
	centre_on(timeline, start + timeline->whole.length / 2, timeline->whole.length);
}

static void timeline_close(void *state)
{
	struct timeline *timeline = state;

	vec_for_each(band, &timeline->bands)
		chart_clear(&band->chart);
	vec_free(&timeline->bands);
	span_values_free(&timeline->values);
	search_free(timeline->search);
	match_counter_clear(&timeline->counter);
}

static void arrange(struct timeline *timeline, struct area area)
{
	int rows = MAX(area.height - TOP_ROWS, 1);
	int shown = MAX(MIN((int)timeline->bands.count, rows / LOWEST_BAND), 1);
	struct band *band = &timeline->bands.items[timeline->band];

	timeline->whole.columns = area.width;
	set_window(timeline, timeline->window.start, timeline->window.length);
	timeline->bands_shown = shown;
	timeline->band_height = rows / shown;
	timeline->first_band = MIN(timeline->first_band, timeline->band);
	timeline->first_band = MAX(timeline->first_band, timeline->band + 1 - shown);
	timeline->first_band = MIN(timeline->first_band, (int)timeline->bands.count - shown);

	int level = cursor_level(timeline), levels = timeline->band_height - 1;

	if (level < 0)
		return;
	band->top = MAX(band->top, MIN(level + levels / 2 + 1, band->chart.height) - levels);
	band->top = MAX(MIN(MIN(band->top, level - 1), band->chart.height - levels), 0);
}

static void draw_ruler(const struct timeline *timeline, struct pen pen)
{
	const struct window *window = &timeline->window;
	uint64_t origin = timeline->scene->model.recording->first_time;
	uint64_t start = earlier(window->start, origin);
	uint64_t step = round_step(window->length / (uint64_t)window->columns * TICK_SPACING);
	int free_from = 0;

	for (uint64_t time = (start + step - 1) / step * step; time < start + window->length;
	     time += step) {
		struct figure label = moment_figure(time, step, start + window->length);

		pen.x = pen.left + window_column_of(window, origin + time);
		if (pen.x < free_from || pen.x + 1 + (int)strlen(label.text) > pen.right)
			continue;
		pen_printf(&pen, STYLE_FAINT, "%s%s", glyph(GLYPH_EDGE), label.text);
		free_from = pen.x + 1;
	}
}

static void draw_level(const struct timeline *timeline, const struct chart *chart, int level,
		       struct pen pen)
{
	bool has_cursor = chart == cursor_chart(timeline) && level == cursor_level(timeline);
	int cursor = has_cursor ? cursor_column(timeline) : -1;

	for (int column = 0; column < timeline->window.columns; column++) {
		const struct sampled_frame *frame = chart_frame(chart, column, level);

		if (!frame)
			continue;

		auto_free char *label = scene_function_label(timeline->scene, frame->function);
		struct chart_box box = chart_box_at(chart, column, level);

		pen.x = pen.left + box.first;
		draw_box(pen, &(struct box){ label, box.end - box.first,
					     cursor >= box.first && cursor < box.end,
					     query_matches(&timeline->scene->query, label),
					     box.holds_many,
					     recording_is_waiting(timeline->scene->model.recording,
								  frame->function) });
		column = box.end - 1;
	}
}

static void draw_band(const struct timeline *timeline, int index, struct area area)
{
	const struct band *band = &timeline->bands.items[index];
	auto_free char *label = task_label(timeline->scene->model.recording, band->chart.task);
	int hidden_below = band->chart.height - band->top - (area.height - 1);
	struct pen pen = pen_at(area, 0);

	pen_text(&pen, index == timeline->band ? STYLE_HEADING : STYLE_PLAIN, label);
	if (timeline->bands_shown < (int)timeline->bands.count)
		pen_printf(&pen, STYLE_FAINT, "  %d of %zu", index + 1, timeline->bands.count);
	if (band->top || hidden_below > 0)
		pen_printf(&pen, STYLE_FAINT, "  levels %d-%d of %d", band->top + 1,
			   band->chart.height - MAX(hidden_below, 0), band->chart.height);

	int heading_end = pen.x++;

	pen_fill(&pen, STYLE_FAINT, glyph(GLYPH_RULE), pen.right);
	pen.x = pen.left + cursor_column(timeline);
	if (index == timeline->band && pen.x > heading_end)
		pen_fill(&pen, STYLE_HEADING, glyph(GLYPH_POINTER), pen.x + 1);
	for (int row = 1; row < area.height; row++)
		draw_level(timeline, &band->chart, band->top + row - 1, pen_at(area, row));
}

static void draw_details(struct timeline *timeline, struct pen pen)
{
	const struct span *call = selected_call(timeline);
	uint64_t origin = timeline->scene->model.recording->first_time;

	if (!call)
		return;
	pen_text(&pen, STYLE_STRONG, duration_figure(call->total).text);
	pen_printf(&pen, STYLE_FAINT, " at %s  ",
		   duration_figure(earlier(call->start_time, origin)).text);
	span_line_draw(timeline->scene, call, &timeline->values, &pen);
}

static void timeline_draw(void *state, struct area area)
{
	struct timeline *timeline = state;

	if (!timeline->bands.count) {
		draw_nothing(area);
		return;
	}
	arrange(timeline, area);
	draw_details(timeline, pen_at(area, 0));
	draw_ruler(timeline, pen_at(area, 1));
	for (int i = 0; i < timeline->bands_shown && area.height > TOP_ROWS; i++)
		draw_band(timeline, timeline->first_band + i,
			  (struct area){ area.x, area.y + TOP_ROWS + i * timeline->band_height,
					 area.width, timeline->band_height });
}

static void start_search(struct timeline *timeline, bool backwards)
{
	const struct model *model = &timeline->scene->model;
	const struct span *call = selected_call(timeline);
	struct record_place from = { cursor_chart(timeline)->task,
				     call ? call->first + !backwards : 0 };

	timeline->search = search_new(model->calls, model->selection.analysis.wanted_tasks,
				      &timeline->scene->query, from, backwards);
	search_only_entries(timeline->search);
	timeline->searches_backwards = backwards;
}

static bool thread_matches(void *context, int band)
{
	const struct timeline *timeline = context;
	auto_free char *label = task_label(timeline->scene->model.recording,
					   timeline->bands.items[band].chart.task);

	return query_matches(&timeline->scene->query, label);
}

static void search_threads(struct timeline *timeline)
{
	timeline->band =
		scene_search_rows(timeline->scene, (int)timeline->bands.count, timeline->band,
				  timeline->searches_backwards, thread_matches, timeline);
}

static double go_on_searching(struct timeline *timeline)
{
	struct position_reader *reader = timeline->scene->model.reader;
	struct record_place found;
	struct span call;
	enum search_state state = search_step(timeline->search, reader, &found);

	if (state == SEARCH_RUNNING)
		return search_progress(timeline->search);
	search_free(take_pointer(timeline->search));
	if (state == SEARCH_FOUND && span_read_call(reader, found.task, found.position, &call)) {
		show_call(timeline, &call);
		match_counter_note(&timeline->counter, timeline->scene, found, true);
	} else {
		search_threads(timeline);
	}
	return 1;
}

/* The cursor's chart comes first, as keys wait for it. */
static const char *timeline_work(void *state, double *progress)
{
	struct timeline *timeline = state;

	for (int i = -1; timeline->bands.count && i < timeline->bands_shown; i++) {
		struct chart *chart =
			i < 0 ? cursor_chart(timeline)
			      : &timeline->bands.items[timeline->first_band + i].chart;

		if (chart_is_full(chart, &timeline->window))
			continue;
		chart_add_column(chart, timeline->scene->model.calls, &timeline->window);
		*progress = share_of(chart->column_ends.count, (uint64_t)timeline->window.columns);
		return "drawing";
	}
	if (!timeline->search)
		return match_counter_work(&timeline->counter, timeline->scene, progress);
	*progress = go_on_searching(timeline);
	return "searching";
}

static void move_sideways(struct timeline *timeline, int direction)
{
	const struct chart *chart = cursor_chart(timeline);
	const struct window *window = &timeline->window;
	int level = MAX(cursor_level(timeline), 0), column = cursor_column(timeline);

	if (chart_frame(chart, column, level)) {
		struct chart_box box = chart_box_at(chart, column, level);

		if (!box.holds_many)
			column = direction < 0 ? box.first : box.end - 1;
	}
	do
		column += direction;
	while (column >= 0 && column < window->columns && !chart_frame(chart, column, level));
	timeline->level = level;
	if (column < 0 || column == window->columns) {
		pan(timeline, direction);
		return;
	}

	struct chart_box next = chart_box_at(chart, column, level);

	timeline->time =
		window_time_of(window, next.holds_many ? column : (next.first + next.end) / 2);
}

/* To the widest callee. False if none is on the screen. */
static bool move_down(struct timeline *timeline, bool prefers_cursor)
{
	const struct chart *chart = cursor_chart(timeline);
	int level = cursor_level(timeline), column = cursor_column(timeline);
	struct chart_box outer = level < 0 ? (struct chart_box){ .end = timeline->window.columns }
					   : chart_box_at(chart, column, level);
	struct chart_box widest = {};

	if (prefers_cursor && chart_frame(chart, column, level + 1)) {
		timeline->level = level + 1;
		return true;
	}
	for (column = outer.first; column < outer.end; column++) {
		if (!chart_frame(chart, column, level + 1))
			continue;

		struct chart_box box = chart_box_at(chart, column, level + 1);

		if (box.end - box.first > widest.end - widest.first)
			widest = box;
		column = box.end - 1;
	}
	if (!widest.end)
		return false;
	timeline->level = level + 1;
	timeline->time = window_time_of(&timeline->window, (widest.first + widest.end) / 2);
	return true;
}

static void move_to_band(struct timeline *timeline, int distance)
{
	int band = MAX(MIN(timeline->band + distance, (int)timeline->bands.count - 1), 0);

	if (band != timeline->band)
		timeline->level = 0;
	timeline->band = band;
}

static void handle_moving(struct timeline *timeline, enum request request)
{
	int level = cursor_level(timeline);

	if (request == REQUEST_LEFT || request == REQUEST_RIGHT)
		move_sideways(timeline, request == REQUEST_LEFT ? -1 : 1);
	else if (request == REQUEST_PARENT || (request == REQUEST_UP && level > 0))
		timeline->level = MAX(level - 1, 0);
	else if (request == REQUEST_SLOWEST_CHILD)
		move_down(timeline, false);
	else if (request == REQUEST_UP || request == REQUEST_PREVIOUS_SIBLING)
		move_to_band(timeline, -1);
	else if ((request == REQUEST_DOWN && !move_down(timeline, true)) ||
		 request == REQUEST_NEXT_SIBLING)
		move_to_band(timeline, 1);
	else if (request == REQUEST_PAGE_UP || request == REQUEST_PAGE_DOWN)
		move_to_band(timeline,
			     timeline->bands_shown * (request == REQUEST_PAGE_UP ? -1 : 1));
}

/* The selected call and its neighbours are read from the chart. */
static bool timeline_can_handle(const void *state, enum request request)
{
	const struct timeline *timeline = state;
	bool moves_only_window = request >= REQUEST_ZOOM_IN && request <= REQUEST_PAN_RIGHT;

	return moves_only_window || !timeline->bands.count ||
	       chart_is_full(cursor_chart(timeline), &timeline->window);
}

static enum request timeline_handle(void *state, enum request request)
{
	struct timeline *timeline = state;
	const struct window *whole = &timeline->whole;
	const struct span *call;

	search_free(take_pointer(timeline->search));
	if (request == REQUEST_NONE)
		match_counter_clear(&timeline->counter);
	if (!timeline->bands.count)
		return REQUEST_NONE;
	switch (request) {
	case REQUEST_CHOOSE:
		call = selected_call(timeline);
		if (call)
			centre_on(timeline, middle_of(call), call->total + call->total / 16);
		break;
	case REQUEST_ZOOM_IN:
	case REQUEST_ZOOM_OUT:
		zoom(timeline, timeline->time, request == REQUEST_ZOOM_IN);
		break;
	case REQUEST_ZOOM_RESET:
		set_window(timeline, whole->start, whole->length);
		break;
	case REQUEST_PAN_LEFT:
	case REQUEST_PAN_RIGHT:
		pan(timeline, request == REQUEST_PAN_LEFT ? -1 : 1);
		break;
	case REQUEST_FIRST:
	case REQUEST_LAST:
		centre_on(timeline, whole->start + (request == REQUEST_LAST ? whole->length : 0),
			  timeline->window.length);
		break;
	case REQUEST_CENTRE:
		centre_on(timeline, timeline->time, timeline->window.length);
		break;
	case REQUEST_FIND_NEXT:
	case REQUEST_FIND_PREVIOUS:
		start_search(timeline, request == REQUEST_FIND_PREVIOUS);
		break;
	default:
		handle_moving(timeline, request);
	}
	return REQUEST_NONE;
}

static enum request timeline_click(void *state, int x, int y)
{
	struct timeline *timeline = state;

	y -= TOP_ROWS;
	if (y < 0 || y >= timeline->bands_shown * timeline->band_height)
		return REQUEST_NONE;

	int band = timeline->first_band + y / timeline->band_height;
	int level = timeline->bands.items[band].top + MAX(y % timeline->band_height - 1, 0);

	if (band == timeline->band && level == timeline->level && x == cursor_column(timeline))
		return REQUEST_CHOOSE;
	timeline->band = band;
	timeline->level = level;
	timeline->time = window_time_of(&timeline->window, x);
	return REQUEST_NONE;
}

static void timeline_wheel(void *state, int x, bool is_up)
{
	struct timeline *timeline = state;

	zoom(timeline, window_time_of(&timeline->window, x), is_up);
}

static void timeline_tell_focus(void *state)
{
	struct timeline *timeline = state;
	struct focus *focus = &timeline->scene->focus;
	const struct span *call = timeline->bands.count ? selected_call(timeline) : NULL;

	if (!call)
		return;
	*focus = (struct focus){ call->id,         focus->path, call->task,
				 call->start_time, call->total, false };
	focus->path.count = 0;
	for (int level = 0; level <= (int)call->depth; level++)
		vec_push(&focus->path,
			 chart_frame(cursor_chart(timeline), cursor_column(timeline), level)
				 ->function);
}

static bool timeline_seek_focus(void *state)
{
	struct timeline *timeline = state;
	const struct focus *focus = &timeline->scene->focus;
	struct span call;
	enum call_outcome outcome = focus_find_call(timeline->scene, &call);

	if (outcome != CALL_FOUND)
		return outcome == CALL_ABSENT;
	if (focus_is_run_from(focus, &call))
		call.total = focus->duration;
	show_call(timeline, &call);
	return true;
}

static const struct key_help keys[] = {
	CHART_KEYS,
	{ { REQUEST_NEXT_SIBLING, REQUEST_PREVIOUS_SIBLING }, "next, previous thread" },
	{ { REQUEST_PAGE_UP, REQUEST_PAGE_DOWN }, "a page of threads" },
	{ { REQUEST_PAN_LEFT, REQUEST_PAN_RIGHT }, "pan" },
	{ { REQUEST_CENTRE }, "centre the selection" },
	{ { REQUEST_ISOLATE }, "filter down to this call" },
	{},
};

const struct view timeline_view = {
	.keys = keys,
	.name = "Timeline",
	.hints = "Enter zoom to call  + - zoom  [ ] pan  0 all  n p thread",
	.part = PART_CALLS,
	.state_size = sizeof(struct timeline),
	.open = timeline_open,
	.close = timeline_close,
	.draw = timeline_draw,
	.can_handle = timeline_can_handle,
	.handle = timeline_handle,
	.click = timeline_click,
	.wheel = timeline_wheel,
	.work = timeline_work,
	.tell_focus = timeline_tell_focus,
	.seek_focus = timeline_seek_focus,
};
