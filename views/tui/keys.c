#include "views/tui/keys.h"

#include "utils/text.h"
#include "views/tui/terminal.h"

#define HELP_COLUMN 15

struct binding {
	enum request request; /* none in a heading */
	int keys[3];
	const char
		*help; /* as in struct key_help. NULL if the views that have the key describe it */
};

static const struct binding bindings[] = {
	{ REQUEST_UP, { INPUT_UP, 'k' }, NULL },
	{ REQUEST_DOWN, { INPUT_DOWN, 'j' }, NULL },
	{ REQUEST_LEFT, { INPUT_LEFT }, NULL },
	{ REQUEST_RIGHT, { INPUT_RIGHT }, NULL },
	{ REQUEST_PAGE_UP, { INPUT_PAGE_UP }, NULL },
	{ REQUEST_PAGE_DOWN, { INPUT_PAGE_DOWN }, NULL },
	{ REQUEST_FIRST, { INPUT_HOME }, NULL },
	{ REQUEST_LAST, { INPUT_END }, NULL },
	{ REQUEST_CENTRE, { 'z' }, NULL },
	{ REQUEST_NEXT_SIBLING, { 'n' }, NULL },
	{ REQUEST_PREVIOUS_SIBLING, { 'p' }, NULL },
	{ REQUEST_PARENT, { 'u' }, NULL },
	{ REQUEST_SLOWEST_CHILD, { 'l' }, NULL },
	{ REQUEST_CHOOSE, { INPUT_ENTER, ' ' }, NULL },
	{ REQUEST_FOLD_CHILDREN, { 'c' }, NULL },
	{ REQUEST_UNFOLD_CHILDREN, { 'e' }, NULL },
	{ REQUEST_FOLD_ALL, { 'C' }, NULL },
	{ REQUEST_UNFOLD_ALL, { 'E' }, NULL },
	{ REQUEST_ZOOM_IN, { '+', '=' }, NULL },
	{ REQUEST_ZOOM_OUT, { '-' }, NULL },
	{ REQUEST_ZOOM_RESET, { '0' }, NULL },
	{ REQUEST_PAN_LEFT, { '[' }, NULL },
	{ REQUEST_PAN_RIGHT, { ']' }, NULL },
	{ REQUEST_SORT, { 's' }, NULL },
	{ REQUEST_FIELDS, { 'f' }, NULL },
	{ REQUEST_SESSIONS, { 'S' }, NULL },
	{ REQUEST_ISOLATE, { 'i' }, NULL },

	{ .help = "Finding and showing" },
	{ REQUEST_SEARCH, { '/' }, "search for text or regex" },
	/* The first binding of a key counts. browser.c gives n this meaning during a search. */
	{ REQUEST_FIND_NEXT, { 'n', '>' }, "next match, in a search" },
	{ REQUEST_FIND_PREVIOUS, { 'N', '<', 'P' }, "previous match" },
	{ REQUEST_CANCEL, { INPUT_ESCAPE }, "end the search, or leave" },
	{ REQUEST_FILTER, { ':' }, "filter, as by -F -t -D" },
	{ REQUEST_SOURCE, { 'o' }, "source pane" },
	{ REQUEST_EDIT, { 'O' }, "source in $EDITOR" },
	{ REQUEST_HISTOGRAM, { 'H' }, "latency histogram" },
	{ REQUEST_DEBUG, { 'v' }, "debug line" },

	{ .help = "Views" },
	{ REQUEST_CALLS, { '1' }, "every single call" },
	{ REQUEST_TIMELINE, { '2', 'T' }, "timeline of each thread" },
	{ REQUEST_GRAPH, { '3', 'G' }, "calls merged by path" },
	{ REQUEST_FLAME, { '4', 'F' }, "flame graph" },
	{ REQUEST_REPORT, { '5', 'r' }, "report, at this function" },
	{ REQUEST_REPORT_TOP, { 'R' }, "report, from the top" },
	{ REQUEST_INFO, { '6', 'I' }, "about the recording" },
	{ REQUEST_FUNCTION, { 'g' }, "callers and callees" },
	{ REQUEST_SLOWEST_CALL, { 'm' }, "function's slowest call" },
	{ REQUEST_GROUPS, { 'b' }, "by line, module, thread" },
	{ REQUEST_WHY, { 'y' }, "why it is sometimes slow" },
	{ REQUEST_WAKER, { 'w' }, "who ended this wait" },
	{ REQUEST_LOCKS, { 'L' }, "locks and their holders" },
	{ REQUEST_NEXT_VIEW, { INPUT_TAB }, "next view" },
	{ REQUEST_PREVIOUS_VIEW, { INPUT_BACK_TAB }, "previous view" },
	{ REQUEST_BACK, { INPUT_BACKSPACE }, "back to the view before" },
	{ REQUEST_HELP, { 'h', '?' }, "this help" },
	{ REQUEST_QUIT, { 'q' }, "quit" },
};

enum request keys_request(int key)
{
	for (size_t i = 0; key && i < ARRAY_SIZE(bindings); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(bindings[i].keys); j++) {
			if (bindings[i].keys[j] == key)
				return bindings[i].request;
		}
	}
	return REQUEST_NONE;
}

static void add_key_name(struct bytes *text, int key)
{
	static const struct {
		int key;
		const char *name;
	} names[] = {
		{ INPUT_UP, "Up" },        { INPUT_DOWN, "Down" },
		{ INPUT_LEFT, "Left" },    { INPUT_RIGHT, "Right" },
		{ INPUT_PAGE_UP, "PgUp" }, { INPUT_PAGE_DOWN, "PgDn" },
		{ INPUT_HOME, "Home" },    { INPUT_END, "End" },
		{ INPUT_TAB, "Tab" },      { INPUT_BACK_TAB, "Shift-Tab" },
		{ INPUT_ENTER, "Enter" },  { INPUT_BACKSPACE, "Backspace" },
		{ INPUT_ESCAPE, "Esc" },   { ' ', "Space" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (names[i].key == key) {
			text_add(text, names[i].name);
			return;
		}
	}
	text_add_char(text, (char)key);
}

static void add_keys_of(struct bytes *text, enum request request)
{
	for (const struct binding *each = bindings; each < bindings + ARRAY_SIZE(bindings);
	     each++) {
		for (size_t i = 0;
		     each->request == request && i < ARRAY_SIZE(each->keys) && each->keys[i]; i++) {
			text_add_char(text, ' ');
			add_key_name(text, each->keys[i]);
		}
	}
}

static void add_line(struct bytes *text, const struct key_help *help)
{
	size_t start = text->count;

	add_keys_of(text, help->requests[0]);
	text_add(text, help->requests[1] ? " " : "");
	add_keys_of(text, help->requests[1]);
	text_repeat(text, ' ', HELP_COLUMN - MIN(text->count - start, HELP_COLUMN - 1));
	text_printf(text, "%s\n", help->text);
}

void keys_describe(struct bytes *text, const char *heading, const struct key_help *list)
{
	text_printf(text, "%s\n", heading);
	for (; list->text; list++)
		add_line(text, list);
}

void keys_describe_common(struct bytes *text)
{
	for (const struct binding *each = bindings; each < bindings + ARRAY_SIZE(bindings);
	     each++) {
		if (!each->request)
			text_printf(text, "%s\n", each->help);
		else if (each->help)
			add_line(text, &(struct key_help){ { each->request }, each->help });
	}
}
