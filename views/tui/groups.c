/* groups: a row for each sampled source line, for each module or for each thread. */
#include "views/tui/figures.h"
#include "views/tui/scroller.h"
#include "views/tui/view.h"

struct group_list {
	struct scene *scene;
	enum grouping grouping;
	struct scroller scroller;
};

static const struct groups *groups_of(const struct group_list *list)
{
	return &list->scene->model.groups[list->grouping];
}

/* Lines always come from samples. */
static bool shows_calls(const struct group_list *list)
{
	return list->grouping != BY_LINE && !list->scene->model.selection.analysis.walk.of_samples;
}

static void show_next_grouping(struct group_list *list)
{
	if (++list->grouping == GROUPING_COUNT)
		list->grouping = BY_LINE;
	if (list->grouping == BY_LINE && !model_has_samples(&list->scene->model))
		list->grouping = BY_MODULE;
	list->scroller = (struct scroller){ .count = (int)groups_of(list)->count };
	list->scene->matches.is_known = false;
}

static void groups_open(void *state, struct scene *scene)
{
	struct group_list *list = state;

	list->scene = scene;
	show_next_grouping(list);
}

static char *label_of(const struct group_list *list, const struct group *group)
{
	auto_free char *name = text_escaped(group->name);

	if (list->grouping == BY_LINE)
		return xasprintf("%s  %s", name, model_label(&list->scene->model, group->function));
	return list->grouping == BY_THREAD ? xasprintf("%s [%u]", name, group->tid)
					   : take_pointer(name);
}

static void draw_row(const struct group_list *list, const struct group *group, struct pen pen)
{
	const struct model *model = &list->scene->model;
	bool is_blank = !group->is_timed || !model_has_times(model);
	bool is_waiting = list->grouping == BY_MODULE &&
			  recording_is_waiting(model->recording, group->function);
	auto_free char *label = label_of(list, group);

	pen.x -= list->scroller.shift;
	draw_cell(&pen, &report_columns[REPORT_TOTAL],
		  (struct cell){ group->total, .is_blank = is_blank });
	draw_cell(&pen, &report_columns[REPORT_SELF],
		  (struct cell){ group->self, .is_blank = is_blank });
	if (shows_calls(list))
		draw_cell(&pen, &report_columns[REPORT_CALLS],
			  (struct cell){ .number = group->calls });
	if (is_blank)
		pen.x += SHARE_WIDTH;
	else
		draw_share(&pen, MIN(share_of(group->self, groups_of(list)->whole), 1));
	pen_text(&pen, scene_style_of(list->scene, label, is_waiting ? STYLE_WAITING : STYLE_PLAIN),
		 label);
}

static void groups_draw(void *state, struct area area)
{
	static const char *const headings[] = {
		[BY_LINE] = "Sampled line", [BY_MODULE] = "Module", [BY_THREAD] = "Thread"
	};
	struct group_list *list = state;
	struct scroller *scroller = &list->scroller;
	struct pen pen = pen_at(area, 0);
	int end = scroller_frame(scroller, area.height - 1);

	pen.x -= scroller->shift;
	draw_column_heading(&pen, &report_columns[REPORT_TOTAL], false);
	draw_column_heading(&pen, &report_columns[REPORT_SELF], true);
	if (shows_calls(list))
		draw_column_heading(&pen, &report_columns[REPORT_CALLS], false);
	pen_printf(&pen, STYLE_HEADING, "%-*s%s", SHARE_WIDTH, "Self share",
		   headings[list->grouping]);
	if (!scroller->count)
		draw_nothing(area);
	for (int i = scroller->top; i < end; i++)
		draw_row(list, &groups_of(list)->items[i],
			 pen_for_row(area, 1 + i - scroller->top, i == scroller->cursor));
}

static bool row_matches(void *context, int row)
{
	const struct group_list *list = context;
	auto_free char *label = label_of(list, &groups_of(list)->items[row]);

	return query_matches(&list->scene->query, label);
}

static enum request groups_handle(void *state, enum request request)
{
	struct group_list *list = state;
	struct scroller *scroller = &list->scroller;

	if (request == REQUEST_LEFT || request == REQUEST_RIGHT)
		return request == REQUEST_LEFT ? REQUEST_PAN_LEFT : REQUEST_PAN_RIGHT;
	if (request == REQUEST_CHOOSE && list->grouping == BY_LINE)
		return REQUEST_SOURCE;
	if (request == REQUEST_GROUPS)
		show_next_grouping(list);
	else if (request == REQUEST_FIND_NEXT || request == REQUEST_FIND_PREVIOUS)
		scroller->cursor =
			scene_search_rows(list->scene, scroller->count, scroller->cursor,
					  request == REQUEST_FIND_PREVIOUS, row_matches, list);
	else
		scroller_handle(scroller, request);
	return REQUEST_NONE;
}

static enum request groups_click(void *state, int x, int y)
{
	struct group_list *list = state;

	(void)x;
	return scroller_click(&list->scroller, y - 1) ? REQUEST_CHOOSE : REQUEST_NONE;
}

static void groups_tell_focus(void *state)
{
	struct group_list *list = state;

	if (list->grouping != BY_LINE || !list->scroller.count)
		return;

	const struct group *group = &groups_of(list)->items[list->scroller.cursor];

	focus_on_function(list->scene, group->function);
	list->scene->chosen_line = group->source;
}

static const struct key_help keys[] = {
	LIST_KEYS,
	{ { REQUEST_GROUPS }, "the next kind of row" },
	{ { REQUEST_CHOOSE }, "the source of the line" },
	{},
};

const struct view groups_view = {
	.name = "By",
	.hints = "b by line, module or thread  o source  Backspace back",
	.keys = keys,
	.part = PART_GROUPS,
	.state_size = sizeof(struct group_list),
	.open = groups_open,
	.draw = groups_draw,
	.handle = groups_handle,
	.click = groups_click,
	.tell_focus = groups_tell_focus,
};
