/* scroller: the cursor of a flat list, and which of its rows are on the screen. */
#pragma once

#include "views/tui/keys.h"

struct scroller {
	int count; /* set by the owner */
	int cursor, top;
	int height;
	int shift; /* columns cut off on the left */
};

/* False if the request means nothing to a list. */
bool scroller_handle(struct scroller *scroller, enum request request);

/* For a text, which has no cursor: up and down move the page. */
bool scroller_handle_text(struct scroller *scroller, enum request request);

/* Selects a row of the screen. True if it was selected already. */
bool scroller_click(struct scroller *scroller, int row);

/* Scrolls to the cursor, and returns the row after the last one shown. */
int scroller_frame(struct scroller *scroller, int height);

/* Takes the keys that scroll sideways. */
bool shift_handle(int *shift, enum request request);
