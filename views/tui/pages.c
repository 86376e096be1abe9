/* pages: the views that are a plain text: info and help. */
#include "views/text/causes/crash_text.h"
#include "views/text/causes/process_text.h"
#include "views/text/info/info_text.h"
#include "views/tui/scroller.h"
#include "views/tui/view.h"

#define HELP_WIDTH 40

struct page {
	struct scene *scene;
	struct bytes text;
	VEC(char *) lines;
	struct scroller scroller;
	int match; /* the line that the search found last */
	bool has_losses;
};

static void split(struct page *page)
{
	char *rest = text_string(&page->text);

	page->lines.count = 0;
	while (rest && *rest)
		vec_push(&page->lines, strsep(&rest, "\n"));
	page->scroller.count = (int)page->lines.count;
}

static void write_info(struct page *page)
{
	struct model *model = &page->scene->model;

	page->has_losses = model_has(model, PART_STATISTICS);
	page->text.count = 0;
	info_text(&page->text, model->recording, page->has_losses ? &model->losses : NULL,
		  page->has_losses ? model->counted_calls : 0);
	text_add_char(&page->text, '\n');
	info_text_tasks(&page->text, &model->recording->catalog);
	process_table_text(&page->text, model->recording);
	crashes_text(&page->text, model->recording, &(struct walk_options){},
		     model->options->filter.style.demangle);
	split(page);
}

static void info_open(void *state, struct scene *scene)
{
	struct page *page = state;

	page->scene = scene;
	write_info(page);
}

static void help_open(void *state, struct scene *scene)
{
	struct page *page = state;

	page->scene = scene;
	if (scene->helped_view && scene->helped_view->keys)
		keys_describe(&page->text, scene->helped_view->name, scene->helped_view->keys);
	keys_describe_common(&page->text);
	split(page);
}

static void page_close(void *state)
{
	struct page *page = state;

	vec_free(&page->text);
	vec_free(&page->lines);
}

/* The lines run down one column, and then down the next. */
static void draw_lines(struct page *page, struct area area, int columns, bool has_headings)
{
	struct scroller *scroller = &page->scroller;
	int count = (int)page->lines.count;

	scroller->count = (count + columns - 1) / columns;
	scroller->height = area.height;
	scroller_handle_text(scroller, REQUEST_NONE);
	for (int i = 0; i < count; i++) {
		const char *line = page->lines.items[i];
		enum style style = has_headings && *line != ' ' ? STYLE_HEADING : STYLE_PLAIN;
		struct pen pen = pen_at(area, i % scroller->count - scroller->top);

		if (pen.right == pen.left)
			continue;
		pen.x += i / scroller->count * HELP_WIDTH - scroller->shift;
		pen_text(&pen, scene_style_of(page->scene, line, style), line);
	}
}

static void info_draw(void *state, struct area area)
{
	struct page *page = state;

	if (!page->has_losses && model_has(&page->scene->model, PART_STATISTICS))
		write_info(page);
	draw_lines(page, area, 1, false);
}

static void help_draw(void *state, struct area area)
{
	struct page *page = state;
	int needed = ((int)page->lines.count + area.height - 1) / area.height;

	draw_lines(page, area, MAX(MIN(needed, area.width / HELP_WIDTH), 1), true);
}

static bool line_matches(void *context, int line)
{
	const struct page *page = context;

	return query_matches(&page->scene->query, page->lines.items[line]);
}

static void find(struct page *page, bool backwards)
{
	struct scroller *scroller = &page->scroller;

	page->match = scene_search_rows(page->scene, (int)page->lines.count, page->match, backwards,
					line_matches, page);
	if (!page->scene->matches.all)
		return;
	scroller->cursor = page->match % scroller->count;
	scroller_frame(scroller, scroller->height);
}

static enum request page_handle(void *state, enum request request)
{
	struct page *page = state;

	if (request == REQUEST_LEFT || request == REQUEST_RIGHT)
		return request == REQUEST_LEFT ? REQUEST_PAN_LEFT : REQUEST_PAN_RIGHT;
	if (request == REQUEST_FIND_NEXT || request == REQUEST_FIND_PREVIOUS)
		find(page, request == REQUEST_FIND_PREVIOUS);
	else
		scroller_handle_text(&page->scroller, request);
	return REQUEST_NONE;
}

static const struct key_help keys[] = { LIST_KEYS, { { REQUEST_CHOOSE }, "a page down" }, {} };

const struct view info_view = {
	.keys = keys,
	.name = "Info",
	.hints = "Space next page  / search",
	.part = PART_NONE,
	.state_size = sizeof(struct page),
	.open = info_open,
	.close = page_close,
	.draw = info_draw,
	.handle = page_handle,
};

const struct view help_view = {
	.name = "Help",
	.hints = "/ search  Esc back",
	.part = PART_NONE,
	.state_size = sizeof(struct page),
	.is_aside = true,
	.open = help_open,
	.close = page_close,
	.draw = help_draw,
	.handle = page_handle,
};
