#include "views/tui/keys.h"

#include "utils/text.h"
#include "views/tui/terminal.h"

#define HELP_COLUMN 20

struct binding {
	enum request request; /* none in a heading */
	int keys[3];
	const char *help;
};

static const struct binding bindings[] = {
	{ .help = "Views" },
	{ REQUEST_CALLS, { '1' }, "calls: every single call, as a tree" },
	{ REQUEST_TIMELINE, { '2', 'T' }, "timeline: a flame chart for each thread" },
	{ REQUEST_GRAPH, { '3', 'G' }, "graph: calls merged by their path" },
	{ REQUEST_FLAME, { '4', 'F' }, "flame graph" },
	{ REQUEST_REPORT, { '5', 'r' }, "report, at the selected function" },
	{ REQUEST_REPORT_TOP, { 'R' }, "report, from its first row" },
	{ REQUEST_INFO, { '6', 'I' }, "info about the recording" },
	{ REQUEST_FUNCTION, { 'g' }, "callers and callees of the selected function" },
	{ REQUEST_SLOWEST_CALL, { 'm' }, "the slowest call of the selected function" },
	{ REQUEST_WHY, { 'y' }, "why the selected function is sometimes slow" },
	{ REQUEST_WAKER, { 'w' }, "the call that ended the selected call's wait" },
	{ REQUEST_LOCKS, { 'L' }, "locks: who held them, and who waited" },
	{ REQUEST_SESSIONS, { 'S' }, "choose the session of the graphs" },
	{ REQUEST_NEXT_VIEW, { INPUT_TAB }, "next view" },
	{ REQUEST_PREVIOUS_VIEW, { INPUT_BACK_TAB }, "previous view" },
	{ REQUEST_BACK, { INPUT_BACKSPACE }, "back to the view before" },
	{ REQUEST_HELP, { 'h', '?' }, "this help" },
	{ REQUEST_QUIT, { 'q' }, "quit" },

	{ .help = "Moving" },
	{ REQUEST_UP, { INPUT_UP, 'k' }, "up" },
	{ REQUEST_DOWN, { INPUT_DOWN, 'j' }, "down" },
	{ REQUEST_LEFT, { INPUT_LEFT }, "fold, or go to the caller; in a chart, the box before" },
	{ REQUEST_RIGHT, { INPUT_RIGHT }, "unfold, or go inside; in a chart, the next box" },
	{ REQUEST_PAGE_UP, { INPUT_PAGE_UP }, "a page up" },
	{ REQUEST_PAGE_DOWN, { INPUT_PAGE_DOWN }, "a page down" },
	{ REQUEST_FIRST, { INPUT_HOME }, "to the start" },
	{ REQUEST_LAST, { INPUT_END }, "to the end" },
	{ REQUEST_CENTRE, { 'z' }, "centre the selection" },
	{ REQUEST_NEXT_SIBLING, { 'n' }, "next sibling; in the timeline, next thread" },
	{ REQUEST_PREVIOUS_SIBLING, { 'p' }, "previous sibling, or thread" },
	{ REQUEST_PARENT, { 'u' }, "parent" },
	{ REQUEST_SLOWEST_CHILD, { 'l' }, "slowest child" },

	{ .help = "Folding and zooming" },
	{ REQUEST_CHOOSE, { INPUT_ENTER, ' ' }, "fold or unfold, choose, or zoom to the box" },
	{ REQUEST_FOLD_CHILDREN, { 'c' }, "fold the children" },
	{ REQUEST_UNFOLD_CHILDREN, { 'e' }, "unfold the children" },
	{ REQUEST_FOLD_ALL, { 'C' }, "fold the whole subtree" },
	{ REQUEST_UNFOLD_ALL, { 'E' }, "unfold the whole subtree" },
	{ REQUEST_ZOOM_IN, { '+', '=' }, "zoom in" },
	{ REQUEST_ZOOM_OUT, { '-' }, "zoom out" },
	{ REQUEST_ZOOM_RESET, { '0' }, "zoom out fully" },
	{ REQUEST_PAN_LEFT, { '[' }, "pan or scroll to the left" },
	{ REQUEST_PAN_RIGHT, { ']' }, "pan or scroll to the right" },

	{ .help = "Finding" },
	{ REQUEST_SEARCH, { '/' }, "search names and values, for a text or a regex" },
	{ REQUEST_FIND_NEXT, { '>', 'N' }, "next match" },
	{ REQUEST_FIND_PREVIOUS, { '<', 'P' }, "previous match" },
	{ REQUEST_CANCEL, { INPUT_ESCAPE }, "leave the search, a menu or the help" },
	{ REQUEST_FILTER, { ':' }, "filter, with -F -N -t -D and their kin" },
	{ REQUEST_ISOLATE, { 'i' }, "filter every view down to the selected call" },

	{ .help = "Showing" },
	{ REQUEST_SORT, { 's' }, "sort by the next column" },
	{ REQUEST_FIELDS, { 'f' }, "choose the columns of the report or the graphs" },
	{ REQUEST_SOURCE, { 'o' }, "source pane" },
	{ REQUEST_EDIT, { 'O' }, "open the source in $EDITOR" },
	{ REQUEST_HISTOGRAM, { 'H' }, "latency histogram" },
	{ REQUEST_DEBUG, { 'v' }, "debug line" },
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

void keys_describe(struct bytes *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++) {
		const struct binding *binding = &bindings[i];
		size_t start = text->count;

		if (!binding->request) {
			text_printf(text, "%s%s\n", i ? "\n" : "", binding->help);
			continue;
		}
		for (size_t j = 0; j < ARRAY_SIZE(binding->keys) && binding->keys[j]; j++) {
			text_add(text, "  ");
			add_key_name(text, binding->keys[j]);
		}
		text_repeat(text, ' ', HELP_COLUMN - (text->count - start));
		text_printf(text, "%s\n", binding->help);
	}
}
