#include "views/tui/screen.h"

#include "views/text/info/info_text.h"
#include "views/tui/figures.h"

#define LOWEST_PANE 8
#define WIDTH_FOR_TWO_PANES 120
#define PROGRESS_BAR_WIDTH 10

static int tab_width(enum tab_id tab)
{
	return (int)(strlen(" 1  ") + strlen(tab_view(tab)->name));
}

enum tab_id screen_tab_at(int x)
{
	for (enum tab_id tab = 0; tab < TAB_LISTED_COUNT; tab++) {
		x -= tab_width(tab);
		if (x < 0)
			return tab;
	}
	return TAB_COUNT;
}

/* Shows any damage, and then the filter or, without one, the recording's name. */
static void draw_state(const struct model *model, struct pen pen)
{
	static const struct walk_losses none;
	const char *state = info_state(
		model->recording, model->jobs[PART_STATISTICS].is_ready ? &model->losses : &none);
	bool is_whole = strcmp(state, "complete") == 0;
	const char *text = model->selection.title ?: path_base(model->recording->directory);

	pen.x = MAX(pen.x + 1,
		    pen.right - 1 - text_width(text) - (is_whole ? 0 : text_width(state) + 1));
	if (!is_whole) {
		pen_text(&pen, STYLE_WARNING, state);
		pen.x++;
	}
	pen_text(&pen, model->selection.title ? STYLE_MATCH : STYLE_BAND, text);
}

static void draw_top_line(const struct screen *screen, struct pen pen)
{
	enum tab_id current = screen->tabs->current.tab;

	pen_fill(&pen, STYLE_BAND, " ", pen.right);
	pen.x = pen.left;
	for (enum tab_id tab = 0; tab < TAB_LISTED_COUNT; tab++) {
		bool is_current = tab == current;

		pen_printf(&pen, is_current ? STYLE_CHOSEN : STYLE_BAND, "%c%u %s%c",
			   is_current ? '[' : ' ', tab + 1, tab_view(tab)->name,
			   is_current ? ']' : ' ');
	}
	if (current >= TAB_LISTED_COUNT)
		pen_printf(&pen, STYLE_CHOSEN, "[%s]", tab_view(current)->name);
	draw_state(&screen->tabs->scene->model, pen);
}

static void draw_search(const struct scene *scene, struct pen pen)
{
	const struct match_count *matches = &scene->matches;

	pen.x++;
	if (matches->is_known && matches->current)
		pen_printf(&pen, STYLE_BAND, "match %s of %s  ",
			   count_figure(matches->current).text, count_figure(matches->all).text);
	else if (matches->is_known)
		pen_text(&pen, STYLE_BAND, "no match  ");
	pen_printf(&pen, STYLE_MATCH, "/%s", scene->query.text);
	pen_text(&pen, STYLE_BAND, "  n next  N previous  Esc end");
}

static void draw_bottom_line(struct screen *screen, struct pen pen)
{
	const struct view *view = tab_view(screen->tabs->current.tab);
	const char *ending = "h help  q quit ";
	struct pen right = pen;

	if (screen->prompt) {
		pen_text(&pen, STYLE_STRONG, screen->prompt_label);
		prompt_draw(screen->prompt, pen);
		return;
	}
	pen_fill(&right, STYLE_BAND, " ", pen.right);
	if (screen->activity) {
		auto_free char *text =
			xasprintf("%s %3d%% ", screen->activity, (int)(100 * screen->progress));

		right.x = pen.right - PROGRESS_BAR_WIDTH - text_width(text);
		pen.right = right.x - 1;
		pen_text(&right, STYLE_BAND, text);
		pen_bar(&right, STYLE_GREEN, screen->progress, PROGRESS_BAR_WIDTH);
	} else {
		right.x = pen.right - text_width(ending);
		pen.right = right.x - 1;
		pen_text(&right, STYLE_BAND, ending);
	}
	if (screen->tabs->scene->query.text && !view->is_aside)
		draw_search(screen->tabs->scene, pen);
	else
		pen_printf(&pen, STYLE_BAND, " %s", view->hints);
}

/* Takes rows from the bottom of `area`. */
static struct area cut_rows(struct area *area, int rows)
{
	rows = MAX(MIN(rows, area->height), 0);
	area->height -= rows;
	return (struct area){ area->x, area->y + area->height, area->width, rows };
}

static void draw_debug_line(const struct screen *screen, struct pen pen)
{
	const struct focus *focus = &screen->tabs->scene->focus;

	pen_printf(&pen, STYLE_FAINT, "last key %.1f ms  size %dx%d", screen->answer_ms,
		   terminal_width(), terminal_height());
	if (focus->function != NO_FUNCTION)
		pen_printf(&pen, STYLE_FAINT, "  function %u  depth %zu", focus->function,
			   focus->path.count);
	if (focus->task != NO_TASK)
		pen_printf(&pen, STYLE_FAINT, "  task %u  time %llu", focus->task,
			   (unsigned long long)focus->time);
}

static void draw_panes(struct screen *screen, struct area *area)
{
	struct scene *scene = screen->tabs->scene;
	bool shows_both = screen->shows_source && screen->shows_histogram;
	bool are_abreast = shows_both && area->width >= WIDTH_FOR_TWO_PANES;
	int height = MIN(MAX(area->height / 3, LOWEST_PANE),
			 area->height / (shows_both && !are_abreast ? 3 : 2));
	struct area source = cut_rows(area, screen->shows_source ? height : 0);
	struct area histogram = source;

	if (are_abreast) {
		source.width = source.width / 2 - 1;
		histogram.x += source.width + 2;
		histogram.width -= source.width + 2;
	} else {
		histogram = cut_rows(area, screen->shows_histogram ? height : 0);
	}
	if (screen->shows_source)
		source_pane_draw(&screen->source, scene, source);
	if (screen->shows_histogram)
		histogram_pane_draw(scene, histogram);
}

/* Lines that are too long go on below, at a space. */
static void wrap(const char *text, int width, struct words *lines)
{
	while (*text) {
		size_t length = strcspn(text, "\n");

		if (length > (size_t)width) {
			const char *space = memrchr(text + 1, ' ', (size_t)width);

			length = space ? (size_t)(space - text) : strcspn(text + 1, " \n") + 1;
		}
		vec_push(lines, xstrndup(text, length));
		text += length + (text[length] != '\0');
	}
}

static void draw_message(struct scene *scene, struct area *area)
{
	auto_cleanup(words_free) struct words lines = {};

	wrap(text_string(&scene->message), area->width, &lines);

	struct area rows = cut_rows(area, MIN((int)lines.count, area->height / 2));

	for (int row = 0; row < rows.height; row++) {
		struct pen pen = pen_at(rows, row);

		pen_text(&pen, STYLE_YELLOW, lines.items[row]);
	}
}

void screen_draw(struct screen *screen)
{
	struct area whole = { 0, 0, terminal_width(), terminal_height() };
	struct area area = { 0, 1, whole.width, whole.height - 2 };
	const struct view *view = tab_view(screen->tabs->current.tab);
	void *state = tabs_state(screen->tabs);

	terminal_erase();
	if (screen->shows_source || screen->shows_histogram || screen->shows_debug)
		tabs_note_focus(screen->tabs);
	draw_top_line(screen, pen_at(whole, 0));
	if (screen->shows_debug)
		draw_debug_line(screen, pen_at(cut_rows(&area, 1), 0));
	draw_message(screen->tabs->scene, &area);
	if (view->tell_focus)
		draw_panes(screen, &area);
	screen->view_area = area;
	if (state && area.height > 0)
		view->draw(state, area);
	else if (view->draw_early && area.height > 0)
		view->draw_early(screen->tabs->scene, area);
	draw_bottom_line(screen, pen_at(whole, whole.height - 1));
	terminal_show();
}
