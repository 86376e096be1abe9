/* report: a row for each function. */
#include "views/tui/figures.h"
#include "views/tui/scroller.h"
#include "views/tui/view.h"

struct report {
	struct scene *scene;
	struct report_rows rows;
	struct scroller scroller;
	uint64_t whole; /* all self time or, without times, all calls */
};

static const struct report_row *selected_row(const struct report *report)
{
	return report->rows.count ? &report->rows.items[report->scroller.cursor] : NULL;
}

static void select_function(struct report *report, uint32_t function)
{
	vec_for_each(row, &report->rows) {
		if (model_are_namesakes(&report->scene->model, row->statistics->function, function))
			report->scroller.cursor = (int)(row - report->rows.items);
	}
}

static bool can_show(const struct scene *scene, enum report_field field)
{
	return model_has_times(&scene->model) || field == REPORT_NAME ||
	       report_columns[field].kind == CELL_COUNT;
}

/* By total time, the first rows of such a recording would be threads that did nothing. */
static void sort_by_time_on_cpu(struct scene *scene)
{
	scene->report.keys.items[0] = REPORT_ON_CPU;
	scene->report.fields |= FIELD_BIT(REPORT_ON_CPU);
	scene->has_chosen_order = true;
}

static void report_open(void *state, struct scene *scene)
{
	struct report *report = state;

	report->scene = scene;
	vec_for_each(row, &scene->model.rows) {
		vec_push(&report->rows, *row);
		report->whole += report_row_value(
			row, model_has_times(&scene->model) ? REPORT_SELF : REPORT_CALLS);
	}
	if (!scene->has_chosen_order &&
	    statistics_have_idle_threads(scene->model.recording, &scene->model.statistics))
		sort_by_time_on_cpu(scene);
	vec_for_each(key, &scene->report.keys)
		*key = can_show(scene, *key) ? *key : REPORT_CALLS;
	report_rows_sort(&report->rows, &scene->report.keys);
	report->scroller.count = (int)report->rows.count;
}

static void report_close(void *state)
{
	struct report *report = state;

	vec_free(&report->rows);
}

static enum report_field sort_field(const struct report *report)
{
	return report->scene->report.keys.items[0];
}

static bool is_shown(const struct report *report, enum report_field field)
{
	return field == REPORT_NAME || ((report->scene->report.fields & FIELD_BIT(field)) &&
					can_show(report->scene, field));
}

/* A share is of the time by which the rows are sorted, if that adds up; else of self time. */
static enum report_field share_field(const struct report *report)
{
	if (!model_has_times(&report->scene->model))
		return REPORT_CALLS;
	return sort_field(report) == REPORT_TOTAL ? REPORT_TOTAL : REPORT_SELF;
}

static void draw_row(const struct report *report, const struct report_row *row, bool has_share,
		     struct pen pen)
{
	const struct function *function = row->function;

	pen.x -= report->scroller.shift;
	for (enum report_field field = 0; field < REPORT_CPU_COUNT; field++) {
		if (is_shown(report, field))
			draw_cell(&pen, &report_columns[field], report_row_cell(row, field, NULL));
	}
	if (has_share)
		draw_share(&pen,
			   MIN(share_of(report_row_value(row, share_field(report)), report->whole),
			       1));
	pen_text(&pen, scene_style_of_function(report->scene, row->statistics->function),
		 function_safe_title(function));
	pen_text(&pen, STYLE_YELLOW, function_mark(function));
	if (report->scene->model.options->shows_source && function_source(function)->path)
		pen_printf(&pen, STYLE_FAINT, "  %s:%u", function_source(function)->short_path,
			   function_source(function)->line);
}

static void report_draw(void *state, struct area area)
{
	static const char *const share_headings[] = { [REPORT_TOTAL] = "Total share",
						      [REPORT_SELF] = "Self share",
						      [REPORT_CALLS] = "Share" };
	struct report *report = state;
	struct pen pen = pen_at(area, 0);
	int end = scroller_frame(&report->scroller, area.height - 1);

	pen.x -= report->scroller.shift;
	for (enum report_field field = 0; field < REPORT_CPU_COUNT; field++) {
		if (is_shown(report, field))
			draw_column_heading(&pen, &report_columns[field],
					    field == sort_field(report));
	}

	bool has_share = pen.right - pen.x - report->scroller.shift >= 3 * SHARE_WIDTH;

	if (has_share)
		pen_printf(&pen, STYLE_HEADING, "%-*s", SHARE_WIDTH,
			   share_headings[share_field(report)]);
	pen_printf(&pen, STYLE_HEADING, "Function%s",
		   sort_field(report) == REPORT_NAME ? glyph(GLYPH_POINTER) : "");
	if (!report->rows.count)
		draw_nothing(area);
	for (int i = report->scroller.top; i < end; i++)
		draw_row(report, &report->rows.items[i], has_share,
			 pen_for_row(area, 1 + i - report->scroller.top,
				     i == report->scroller.cursor));
}

static void sort_by(struct report *report, enum report_field field)
{
	struct sort_keys *keys = &report->scene->report.keys;

	keys->items[0] = field;
	keys->count = 1;
	report->scene->has_chosen_order = true;
	report_rows_sort(&report->rows, keys);
	report->scroller.cursor = 0;
}

static void sort_by_next(struct report *report)
{
	enum report_field field = sort_field(report);

	do
		field = (field + 1) % (REPORT_NAME + 1);
	while (!is_shown(report, field));
	sort_by(report, field);
}

static bool row_matches(void *context, int row)
{
	const struct report *report = context;
	const struct function *function = report->rows.items[row].function;
	const struct function_source *source = function_source(function);
	auto_free char *place = report->scene->model.options->shows_source && source->path
					? xasprintf("%s:%u", source->short_path, source->line)
					: NULL;

	return query_matches_function(&report->scene->query, function) ||
	       (place && query_matches(&report->scene->query, place));
}

static enum request report_handle(void *state, enum request request)
{
	struct report *report = state;

	if (request == REQUEST_CHOOSE)
		return REQUEST_FUNCTION;
	if (request == REQUEST_SORT)
		sort_by_next(report);
	else if (request == REQUEST_FIND_NEXT || request == REQUEST_FIND_PREVIOUS)
		report->scroller.cursor = scene_search_rows(
			report->scene, report->scroller.count, report->scroller.cursor,
			request == REQUEST_FIND_PREVIOUS, row_matches, report);
	else if (request == REQUEST_LEFT || request == REQUEST_RIGHT)
		return request == REQUEST_LEFT ? REQUEST_PAN_LEFT : REQUEST_PAN_RIGHT;
	else
		scroller_handle(&report->scroller, request);
	return REQUEST_NONE;
}

static enum report_field field_at(const struct report *report, int x)
{
	x += report->scroller.shift;
	for (enum report_field field = 0; field < REPORT_CPU_COUNT; field++) {
		x -= is_shown(report, field) ? column_width(&report_columns[field]) : 0;
		if (x < 0)
			return field;
	}
	return REPORT_NAME;
}

static enum request report_click(void *state, int x, int y)
{
	struct report *report = state;

	if (y == 0)
		sort_by(report, field_at(report, x));
	return scroller_click(&report->scroller, y - 1) ? REQUEST_CHOOSE : REQUEST_NONE;
}

static void report_tell_focus(void *state)
{
	struct report *report = state;

	if (selected_row(report))
		focus_on_function(report->scene, selected_row(report)->statistics->function);
}

static bool report_seek_focus(void *state)
{
	struct report *report = state;

	report->scroller.cursor = 0;
	if (report->scene->focus.function != NO_FUNCTION)
		select_function(report, report->scene->focus.function);
	return true;
}

static const struct key_help keys[] = {
	LIST_KEYS,
	{ { REQUEST_CHOOSE }, "callers and callees" },
	{ { REQUEST_SORT }, "sort by the next column" },
	{ { REQUEST_FIELDS }, "choose the columns" },
	{},
};

const struct view report_view = {
	.keys = keys,
	.name = "Report",
	.hints = "m slowest call  Enter callers  s sort  f fields  H histogram",
	.part = PART_STATISTICS,
	.state_size = sizeof(struct report),
	.open = report_open,
	.close = report_close,
	.draw = report_draw,
	.handle = report_handle,
	.click = report_click,
	.tell_focus = report_tell_focus,
	.seek_focus = report_seek_focus,
};
