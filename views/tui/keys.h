/* keys: maps keys to requests. The help takes the names of keys from the same table. */
#pragma once

#include "utils/bytes.h"

enum request {
	REQUEST_NONE,

	REQUEST_UP,
	REQUEST_DOWN,
	REQUEST_LEFT,
	REQUEST_RIGHT,
	REQUEST_PAGE_UP,
	REQUEST_PAGE_DOWN,
	REQUEST_FIRST,
	REQUEST_LAST,
	REQUEST_CENTRE,

	REQUEST_CHOOSE,
	REQUEST_FOLD_CHILDREN,
	REQUEST_UNFOLD_CHILDREN,
	REQUEST_FOLD_ALL,
	REQUEST_UNFOLD_ALL,
	REQUEST_NEXT_SIBLING,
	REQUEST_PREVIOUS_SIBLING,
	REQUEST_PARENT,
	REQUEST_SLOWEST_CHILD,

	REQUEST_ZOOM_IN,
	REQUEST_ZOOM_OUT,
	REQUEST_ZOOM_RESET,
	REQUEST_PAN_LEFT,
	REQUEST_PAN_RIGHT,

	REQUEST_SORT,
	REQUEST_FIND_NEXT,
	REQUEST_FIND_PREVIOUS,

	/* Views never see the rest. */
	REQUEST_CALLS,
	REQUEST_TIMELINE,
	REQUEST_GRAPH,
	REQUEST_FLAME,
	REQUEST_REPORT,
	REQUEST_INFO,
	REQUEST_FUNCTION,
	REQUEST_SESSIONS,
	REQUEST_FIELDS,
	REQUEST_HELP,
	REQUEST_GROUPS, /* but the view of groups sees this one */
	REQUEST_REPORT_TOP,
	REQUEST_NEXT_VIEW,
	REQUEST_PREVIOUS_VIEW,
	REQUEST_BACK,
	REQUEST_SLOWEST_CALL,
	REQUEST_SEARCH,
	REQUEST_CANCEL,
	REQUEST_FILTER,
	REQUEST_ISOLATE,
	REQUEST_SOURCE,
	REQUEST_EDIT,
	REQUEST_HISTOGRAM,
	REQUEST_DEBUG,
	REQUEST_WHY,
	REQUEST_LOCKS,
	REQUEST_WAKER,
	REQUEST_SHOW_FOCUS, /* no key: go to the focus's call */
	REQUEST_QUIT,
};

enum request keys_request(int key);

/* A line of the help, for the keys of one or two requests. A list of them ends with {}. */
struct key_help {
	enum request requests[2];
	const char *text; /* of at most 24 letters, so that two columns fit a screen */
};

#define LIST_KEYS                                                                                  \
	{ { REQUEST_UP, REQUEST_DOWN }, "up, down" },                                              \
		{ { REQUEST_PAGE_UP, REQUEST_PAGE_DOWN }, "a page up, down" },                     \
		{ { REQUEST_FIRST, REQUEST_LAST }, "to the start, the end" },                      \
	{                                                                                          \
		{ REQUEST_PAN_LEFT, REQUEST_PAN_RIGHT }, "scroll sideways"                         \
	}

#define TREE_KEYS                                                                                  \
	LIST_KEYS, { { REQUEST_CENTRE }, "centre the selection" },                                 \
		{ { REQUEST_LEFT, REQUEST_RIGHT }, "fold, unfold" },                               \
		{ { REQUEST_CHOOSE }, "fold or unfold" },                                          \
		{ { REQUEST_FOLD_CHILDREN, REQUEST_UNFOLD_CHILDREN }, "fold, unfold children" },   \
		{ { REQUEST_FOLD_ALL, REQUEST_UNFOLD_ALL }, "fold, unfold all below" },            \
		{ { REQUEST_NEXT_SIBLING, REQUEST_PREVIOUS_SIBLING }, "next, previous sibling" },  \
	{                                                                                          \
		{ REQUEST_PARENT, REQUEST_SLOWEST_CHILD }, "parent, slowest child"                 \
	}

#define CHART_KEYS                                                                                 \
	{ { REQUEST_UP, REQUEST_DOWN }, "caller, callee" },                                        \
		{ { REQUEST_LEFT, REQUEST_RIGHT }, "previous, next box" },                         \
		{ { REQUEST_PARENT, REQUEST_SLOWEST_CHILD }, "caller, widest callee" },            \
		{ { REQUEST_FIRST, REQUEST_LAST }, "to the start, the end" },                      \
		{ { REQUEST_CHOOSE }, "zoom to the box" },                                         \
		{ { REQUEST_ZOOM_IN, REQUEST_ZOOM_OUT }, "zoom in, out" },                         \
	{                                                                                          \
		{ REQUEST_ZOOM_RESET }, "zoom out fully"                                           \
	}

/* These append lines. A heading starts in the first column, and a line for keys with a space. */
void keys_describe(struct bytes *text, const char *heading, const struct key_help *list);
void keys_describe_common(struct bytes *text);
