#include "views/tui/top/top_table.h"

#include "trace/counts.h"
#include "views/tui/figures.h"

#define HEADING_ROW 1

enum top_column {
	TOP_SELF,
	TOP_RATE,
	TOP_MEAN,
	TOP_P99,
	TOP_LONGEST,
	TOP_NAME,
};

static const struct column columns[TOP_NAME] = {
	[TOP_SELF] = { .heading = "Self", .width = 7 },
	[TOP_RATE] = { .heading = "Calls/s", .width = 11 },
	[TOP_MEAN] = { .heading = "Average", .kind = CELL_DURATION, .width = DURATION_WIDTH },
	[TOP_P99] = { .heading = "p99", .kind = CELL_DURATION, .width = DURATION_WIDTH },
	[TOP_LONGEST] = { .heading = "Longest", .kind = CELL_DURATION, .width = DURATION_WIDTH },
};

void top_table_free(struct top_table *table)
{
	vec_free(&table->all);
	vec_free(&table->shown);
	query_free(&table->query);
	prompt_free(&table->prompt);
}

static uint64_t value_of(const struct activity_row *row, enum top_column column)
{
	return (uint64_t[]){ row->self, row->calls, row->mean, row->p99, row->longest, 0 }[column];
}

static const char *label_of(const struct top_table *table, const struct activity_row *row)
{
	return function_safe_title(recording_function(table->recording, row->function));
}

static int compare_rows(const void *one, const void *other, void *context)
{
	const struct top_table *table = context;
	/* Functions that are only counted tie in every time. */
	enum top_column next = table->sort_column == TOP_NAME ? TOP_NAME : TOP_RATE;

	return COMPARE(value_of(other, table->sort_column), value_of(one, table->sort_column))
		       ?: COMPARE(value_of(other, next), value_of(one, next))
		       ?: strcmp(label_of(table, one), label_of(table, other));
}

static void skip_blank_columns(struct top_table *table)
{
	if (table->recording->has_no_times)
		table->sort_column = table->sort_column <= TOP_RATE ? TOP_RATE : TOP_NAME;
}

static void choose_rows(struct top_table *table)
{
	struct activity_rows *shown = &table->shown;

	shown->count = 0;
	vec_for_each(row, &table->all) {
		if (!table->query.text || query_matches(&table->query, label_of(table, row)))
			vec_push(shown, *row);
	}
	if (shown->count)
		qsort_r(shown->items, shown->count, sizeof(*shown->items), compare_rows, table);
	table->scroller.count = (int)shown->count;
}

static struct figure rate_figure(uint64_t calls, uint64_t span)
{
	double rate = 1e9 * share_of(calls, span);
	struct figure figure = count_figure((uint64_t)MIN(rate + 0.5, (double)MOST_COUNTED_CALLS));

	if (calls && rate < 9.95)
		snprintf(figure.text, sizeof(figure.text), "%.1f", rate);
	return figure;
}

static void draw_row(const struct top_table *table, const struct activity_row *row, struct pen pen)
{
	if (row->has_times)
		pen_printf(&pen, STYLE_PLAIN, "%*.1f%%", (int)columns[TOP_SELF].width - 1,
			   100 * share_of(row->self, table->all.span));
	else
		pen.x += (int)columns[TOP_SELF].width;
	pen_printf(&pen, STYLE_PLAIN, " %*s ", (int)columns[TOP_RATE].width,
		   rate_figure(row->calls, table->all.span).text);
	for (enum top_column column = TOP_MEAN; column < TOP_NAME; column++)
		draw_cell(&pen, &columns[column], (struct cell){ .number = value_of(row, column) });
	pen.left = ++pen.x;
	pen.x -= table->scroller.shift;
	pen_text(&pen, STYLE_PLAIN, label_of(table, row));
	pen_text(&pen, STYLE_YELLOW,
		 function_mark(recording_function(table->recording, row->function)));
}

static void draw_top_line(const struct top_table *table, struct pen pen)
{
	const char *state = table->state ?: table->is_paused ? "paused" : NULL;
	uint64_t calls = 0;

	vec_for_each(row, &table->all)
		calls = counts_sum(calls, row->calls);
	pen_fill(&pen, STYLE_BAND, " ", pen.right);
	pen.x = pen.left + 1;
	if (state) {
		pen_text(&pen, STYLE_MATCH, state);
		pen.x++;
	}
	pen_printf(&pen, STYLE_BAND, "%s calls/s in the last %.1f s, %zu thread%s: %s",
		   rate_figure(calls, table->all.span).text, (double)table->all.span / 1e9,
		   table->thread_count, table->thread_count == 1 ? "" : "s", table->title);
}

static void draw_bottom_line(struct top_table *table, struct pen pen)
{
	if (table->is_typing) {
		pen_text(&pen, STYLE_STRONG, "/");
		prompt_draw(&table->prompt, pen);
		return;
	}
	pen_fill(&pen, STYLE_BAND, " ", pen.right);
	pen.x = pen.left;
	pen_text(&pen, STYLE_BAND, " s sort  / names  Space pause  h help  q quit  ");
	pen_text(&pen, STYLE_MATCH, table->query.text ?: "");
	if (table->query.text)
		return;
	if (table->all.lacks_counted_calls)
		pen_text(&pen, STYLE_BAND, "the filter omits counted calls");
	else if (call_cost_whole(table->cost))
		pen_printf(&pen, STYLE_BAND, "%.0f ns a call is taken out",
			   call_cost_ns(table->cost));
}

static void draw_help(struct area area)
{
	static const struct key_help keys[] = {
		LIST_KEYS,
		{ { REQUEST_SORT }, "sort by the next column" },
		{ { REQUEST_SEARCH }, "only names that match" },
		{ { REQUEST_CANCEL }, "all names again" },
		{ { REQUEST_CHOOSE }, "pause, or go on" },
		{ { REQUEST_HELP }, "this help; any key leaves it" },
		{ { REQUEST_QUIT }, "quit" },
		{},
	};
	auto_vec struct bytes text = {};
	int row = 0;

	keys_describe(&text, "Keys", keys);
	text_add(&text,
		 "Columns\n"
		 " Self          time in the function itself; 100% is one CPU\n"
		 " Calls/s       calls that ended, in each second\n"
		 " Average, p99  the mean time of a call, and what 99% of calls stay within\n"
		 " Longest       the time of the slowest call");
	for (char *rest = text_string(&text); rest; row++) {
		const char *line = strsep(&rest, "\n");
		struct pen pen = pen_at(area, row);

		pen_text(&pen, *line == ' ' ? STYLE_PLAIN : STYLE_HEADING, line);
	}
}

void top_table_draw(struct top_table *table)
{
	struct area whole = { 0, 0, terminal_width(), terminal_height() };
	struct area rows = { 0, HEADING_ROW + 1, whole.width, whole.height - HEADING_ROW - 2 };
	struct scroller *scroller = &table->scroller;
	struct pen pen = pen_at(whole, HEADING_ROW);

	skip_blank_columns(table);
	choose_rows(table);
	scroller->height = rows.height;
	scroller_handle_text(scroller, REQUEST_NONE);
	terminal_erase();
	draw_top_line(table, pen_at(whole, 0));
	draw_bottom_line(table, pen_at(whole, whole.height - 1));
	if (table->shows_help) {
		draw_help((struct area){ 0, HEADING_ROW, whole.width, rows.height + 1 });
		terminal_show();
		return;
	}
	for (enum top_column column = 0; column < TOP_NAME; column++)
		draw_column_heading(&pen, &columns[column], column == table->sort_column);
	pen_printf(&pen, STYLE_HEADING, " Function%s",
		   table->sort_column == TOP_NAME ? glyph(GLYPH_POINTER) : "");
	for (int row = 0; row < rows.height && scroller->top + row < scroller->count; row++)
		draw_row(table, &table->shown.items[scroller->top + row], pen_at(rows, row));
	terminal_show();
}

static void set_query(struct top_table *table, const char *text)
{
	query_free(&table->query);
	if (*text)
		query_compile(text, &table->query);
}

static enum top_column column_at(int x)
{
	enum top_column column = 0;

	while (column < TOP_NAME && (x -= column_width(&columns[column])) >= 0)
		column++;
	return column;
}

static void handle(struct top_table *table, enum request request)
{
	if (request == REQUEST_SORT) {
		table->sort_column = (table->sort_column + 1) % (TOP_NAME + 1);
	} else if (request == REQUEST_CHOOSE) {
		table->is_paused = !table->is_paused;
	} else if (request == REQUEST_SEARCH) {
		prompt_start(&table->prompt, "");
		table->is_typing = true;
	} else if (request == REQUEST_HELP) {
		table->shows_help = true;
	} else if (request == REQUEST_CANCEL) {
		set_query(table, "");
	} else {
		scroller_handle_text(&table->scroller, request);
	}
}

bool top_table_take_input(struct top_table *table, struct input input)
{
	if (input.key == INPUT_CLOSED)
		return false;
	if (table->shows_help) {
		table->shows_help = input.key == INPUT_RESIZE;
	} else if (table->is_typing) {
		enum prompt_outcome outcome = prompt_take_key(&table->prompt, input.key);

		table->is_typing = outcome == PROMPT_EDITING;
		set_query(table,
			  outcome == PROMPT_CANCELLED ? "" : text_string(&table->prompt.text));
	} else if (input.key == INPUT_CLICK && input.y == HEADING_ROW) {
		table->sort_column = column_at(input.x);
	} else if (input.key == INPUT_WHEEL_UP || input.key == INPUT_WHEEL_DOWN) {
		handle(table, input.key == INPUT_WHEEL_UP ? REQUEST_UP : REQUEST_DOWN);
	} else if (keys_request(input.key) == REQUEST_QUIT) {
		return false;
	} else {
		handle(table, keys_request(input.key));
	}
	return true;
}
