/* tabs: keeps the current view, the state of each open view and the history, for browser.c. */
#pragma once

#include "views/tui/view.h"

/* Those before TAB_LISTED_COUNT appear in the top line, in this order. */
enum tab_id {
	TAB_CALLS,
	TAB_TIMELINE,
	TAB_GRAPH,
	TAB_FLAME,
	TAB_REPORT,
	TAB_INFO,
	TAB_LISTED_COUNT,
	TAB_FUNCTION = TAB_LISTED_COUNT,
	TAB_GROUPS,
	TAB_HELP,
	TAB_SESSIONS,
	TAB_GRAPH_FIELDS,
	TAB_REPORT_FIELDS,
	TAB_WHY,
	TAB_LOCKS,
	TAB_WAKER,
	TAB_COUNT,
};

struct visit {
	enum tab_id tab;
	uint32_t function; /* that a function view showed */
};

struct tabs {
	struct scene *scene;
	struct visit current;
	VEC(struct visit) history;
	void *states[TAB_COUNT]; /* NULL until a view is opened */
	uint32_t function_shown;
	bool seeks_focus; /* the current view has yet to go there */
};

const struct view *tab_view(enum tab_id tab);

/* The current view's state, or NULL while its part is being made. */
void *tabs_state(struct tabs *tabs);

/* False while the current view lacks what the request needs. */
bool tabs_can_handle(struct tabs *tabs, enum request request);

/* Brings the scene's focus up to date. */
void tabs_note_focus(struct tabs *tabs);

/* The view goes to the scene's focus. */
void tabs_go(struct tabs *tabs, enum tab_id tab);

/* Returns to the previous view, as it was left. False if there is none. */
bool tabs_go_back(struct tabs *tabs);

/* Closes every view, as when the model's parts go. */
void tabs_forget(struct tabs *tabs);
void tabs_free(struct tabs *tabs);
