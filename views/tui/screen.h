/* screen: draws all that surrounds the current view: top and bottom lines, panes and messages. */
#pragma once

#include "views/tui/panes.h"
#include "views/tui/prompt.h"
#include "views/tui/tabs.h"

struct screen {
	struct tabs *tabs;
	bool shows_source, shows_histogram, shows_debug;
	struct source_pane source;

	struct prompt *prompt; /* that is being edited, or NULL */
	const char *prompt_label;

	const char *activity; /* or NULL */
	double progress;
	double answer_ms; /* how long the last key took, for the debug line */

	struct area view_area; /* as last drawn */
};

void screen_draw(struct screen *screen);

/* The tab at a column of the top line, or TAB_COUNT. */
enum tab_id screen_tab_at(int x);
