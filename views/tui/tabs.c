#include "views/tui/tabs.h"

#include "views/tui/causes/answers.h"

const struct view *tab_view(enum tab_id tab)
{
	static const struct view *const views[TAB_COUNT] = {
		[TAB_CALLS] = &calls_view,
		[TAB_TIMELINE] = &timeline_view,
		[TAB_GRAPH] = &graph_view,
		[TAB_FLAME] = &flame_view,
		[TAB_REPORT] = &report_view,
		[TAB_INFO] = &info_view,
		[TAB_FUNCTION] = &function_view,
		[TAB_GROUPS] = &groups_view,
		[TAB_HELP] = &help_view,
		[TAB_SESSIONS] = &session_menu,
		[TAB_GRAPH_FIELDS] = &graph_field_menu,
		[TAB_REPORT_FIELDS] = &report_field_menu,
		[TAB_WHY] = &why_view,
		[TAB_LOCKS] = &locks_view,
		[TAB_WAKER] = &waker_view,
	};

	return views[tab];
}

void *tabs_state(struct tabs *tabs)
{
	const struct view *view = tab_view(tabs->current.tab);
	void **state = &tabs->states[tabs->current.tab];

	if (!model_has(&tabs->scene->model, view->part))
		return NULL;
	if (!*state) {
		*state = xcalloc(1, view->state_size);
		view->open(*state, tabs->scene);
	}
	if (tabs->seeks_focus)
		tabs->seeks_focus = view->seek_focus && !view->seek_focus(*state);
	return *state;
}

bool tabs_can_handle(struct tabs *tabs, enum request request)
{
	const struct view *view = tab_view(tabs->current.tab);
	void *state = tabs_state(tabs);

	return state && (!view->can_handle || view->can_handle(state, request));
}

void tabs_note_focus(struct tabs *tabs)
{
	const struct view *view = tab_view(tabs->current.tab);
	void *state = tabs->states[tabs->current.tab];

	tabs->scene->chosen_line = NULL;
	if (state && view->tell_focus && !tabs->seeks_focus)
		view->tell_focus(state);
}

static void close_view(struct tabs *tabs, enum tab_id tab)
{
	if (tabs->states[tab] && tab_view(tab)->close)
		tab_view(tab)->close(tabs->states[tab]);
	free(take_pointer(tabs->states[tab]));
}

/* Only the listed views remember where they were, and the function's that was shown last. */
static void leave_for(struct tabs *tabs, struct visit next)
{
	if (tab_view(tabs->current.tab)->is_aside)
		close_view(tabs, tabs->current.tab);
	else
		tabs->scene->helped_view = tab_view(tabs->current.tab);
	tabs->scene->matches.is_known = false;
	if (next.tab == TAB_FUNCTION && next.function != tabs->function_shown) {
		close_view(tabs, TAB_FUNCTION);
		tabs->function_shown = next.function;
	}
	tabs->current = next;
}

void tabs_go(struct tabs *tabs, enum tab_id tab)
{
	bool is_new = tab != tabs->current.tab || tab == TAB_FUNCTION;

	if (is_new && !tab_view(tabs->current.tab)->is_aside)
		vec_push(&tabs->history, tabs->current);
	leave_for(tabs, (struct visit){ tab, tabs->scene->focus.function });
	tabs->seeks_focus = true;
}

bool tabs_go_back(struct tabs *tabs)
{
	if (!tabs->history.count)
		return false;
	leave_for(tabs, tabs->history.items[--tabs->history.count]);
	if (tabs->current.tab == TAB_FUNCTION && !tabs->states[TAB_FUNCTION])
		focus_on_function(tabs->scene, tabs->current.function);
	tabs->seeks_focus = !tabs->states[tabs->current.tab];
	return true;
}

void tabs_forget(struct tabs *tabs)
{
	for (enum tab_id tab = 0; tab < TAB_COUNT; tab++)
		close_view(tabs, tab);
	tabs->scene->matches.is_known = false;
	if (tabs->current.tab == TAB_FUNCTION)
		focus_on_function(tabs->scene, tabs->current.function);
	tabs->seeks_focus = true;
}

void tabs_free(struct tabs *tabs)
{
	tabs_forget(tabs);
	vec_free(&tabs->history);
}
