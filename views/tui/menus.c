/* menus: the lists from which columns and sessions are chosen. */
#include "views/text/graph/graph_fields.h"
#include "views/tui/figures.h"
#include "views/tui/scroller.h"
#include "views/tui/view.h"

struct menu {
	struct scene *scene;
	struct scroller scroller;
	const char *names[REPORT_FIELD_COUNT]; /* of the fields */
	uint32_t *fields;                      /* or NULL for the sessions */
};

static void graph_fields_open(void *state, struct scene *scene)
{
	struct menu *menu = state;

	*menu = (struct menu){ scene,
			       { .count = GRAPH_FIELD_COUNT },
			       .fields = &scene->graph_fields };
	for (int field = 0; field < menu->scroller.count; field++)
		menu->names[field] = graph_fields.names[field];
}

static void report_fields_open(void *state, struct scene *scene)
{
	struct menu *menu = state;

	*menu = (struct menu){ scene,
			       { .count = REPORT_CPU_COUNT },
			       .fields = &scene->report.fields };
	for (int field = 0; field < menu->scroller.count; field++)
		menu->names[field] = report_columns[field].name;
}

static void sessions_open(void *state, struct scene *scene)
{
	int count = (int)scene->model.recording->catalog.sessions.count;

	*(struct menu *)state = (struct menu){
		.scene = scene, .scroller = { count, .cursor = count ? (int)scene_root(scene) : 0 }
	};
}

static void draw_item(const struct menu *menu, int index, struct pen pen)
{
	if (menu->fields) {
		pen_printf(&pen, STYLE_PLAIN, "  [%c] %s",
			   *menu->fields & FIELD_BIT(index) ? 'x' : ' ', menu->names[index]);
		return;
	}

	const struct model *model = &menu->scene->model;
	const struct session *session = &model->recording->catalog.sessions.items[index];

	pen_printf(&pen, STYLE_PLAIN, "  (%c) %*s  %7u  %s",
		   (uint32_t)index == menu->scene->session ? '*' : ' ', DURATION_WIDTH,
		   model_has_times(model) ? duration_figure(model->tree.items[index].total).text
					  : "",
		   session->pid, session->executable);
}

static void menu_draw(void *state, struct area area)
{
	struct menu *menu = state;
	struct pen pen = pen_at(area, 0);
	int end = scroller_frame(&menu->scroller, area.height - 1);

	pen_text(&pen, STYLE_HEADING,
		 menu->fields ? "Columns" : "      Total time      PID  Program");
	for (int i = menu->scroller.top; i < end; i++)
		draw_item(
			menu, i,
			pen_for_row(area, 1 + i - menu->scroller.top, i == menu->scroller.cursor));
}

static enum request menu_handle(void *state, enum request request)
{
	struct menu *menu = state;

	if (request != REQUEST_CHOOSE || !menu->scroller.count) {
		scroller_handle(&menu->scroller, request);
		return REQUEST_NONE;
	}
	if (menu->fields) {
		*menu->fields ^= FIELD_BIT(menu->scroller.cursor);
		return REQUEST_NONE;
	}
	menu->scene->session = (uint32_t)menu->scroller.cursor;
	focus_on_function(menu->scene, NO_FUNCTION);
	return REQUEST_GRAPH;
}

static enum request menu_click(void *state, int x, int y)
{
	struct menu *menu = state;

	(void)x;
	scroller_click(&menu->scroller, y - 1);
	return menu->scroller.top + y - 1 == menu->scroller.cursor ? REQUEST_CHOOSE : REQUEST_NONE;
}

#define MENU(title, keys, needed_part, opener)                                                     \
	{                                                                                          \
		.name = (title), .hints = (keys), .part = (needed_part),                           \
		.state_size = sizeof(struct menu), .is_aside = true, .open = (opener),             \
		.draw = menu_draw, .handle = menu_handle, .click = menu_click,                     \
	}

const struct view graph_field_menu =
	MENU("Fields", "Enter show or hide  Esc back", PART_NONE, graph_fields_open);
const struct view report_field_menu =
	MENU("Fields", "Enter show or hide  Esc back", PART_NONE, report_fields_open);
const struct view session_menu =
	MENU("Sessions", "Enter choose  Esc back", PART_TREE, sessions_open);
