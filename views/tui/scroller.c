#include "views/tui/scroller.h"

#define MARGIN 2
#define SHIFT_STEP 16

bool shift_handle(int *shift, enum request request)
{
	if (request != REQUEST_PAN_LEFT && request != REQUEST_PAN_RIGHT)
		return false;
	*shift = MAX(*shift + (request == REQUEST_PAN_LEFT ? -SHIFT_STEP : SHIFT_STEP), 0);
	return true;
}

static int rows_to_move(const struct scroller *scroller, enum request request)
{
	switch (request) {
	case REQUEST_UP:
	case REQUEST_PREVIOUS_SIBLING:
		return -1;
	case REQUEST_DOWN:
	case REQUEST_NEXT_SIBLING:
		return 1;
	case REQUEST_PAGE_UP:
		return -scroller->height;
	case REQUEST_PAGE_DOWN:
		return scroller->height;
	case REQUEST_FIRST:
		return -scroller->count;
	case REQUEST_LAST:
		return scroller->count;
	default:
		return 0;
	}
}

static int within(int value, int last)
{
	return MAX(MIN(value, last), 0);
}

bool scroller_handle(struct scroller *scroller, enum request request)
{
	int rows = rows_to_move(scroller, request);

	if (request == REQUEST_CENTRE) {
		scroller->top = scroller->cursor - scroller->height / 2;
		return true;
	}
	scroller->cursor = within(scroller->cursor + rows, scroller->count - 1);
	if (abs(rows) > 1)
		scroller->top += rows;
	return rows || shift_handle(&scroller->shift, request);
}

bool scroller_handle_text(struct scroller *scroller, enum request request)
{
	int rows = rows_to_move(scroller, request == REQUEST_CHOOSE ? REQUEST_PAGE_DOWN : request);

	scroller->top = within(scroller->top + rows, scroller->count - scroller->height);
	return rows || shift_handle(&scroller->shift, request);
}

bool scroller_click(struct scroller *scroller, int row)
{
	bool was_selected = scroller->top + row == scroller->cursor;

	if (row < 0 || scroller->top + row >= scroller->count)
		return false;
	scroller->cursor = scroller->top + row;
	return was_selected;
}

int scroller_frame(struct scroller *scroller, int height)
{
	int margin = MIN(MARGIN, (height - 1) / 2);

	scroller->height = height;
	scroller->cursor = within(scroller->cursor, scroller->count - 1);
	scroller->top = MIN(scroller->top, scroller->cursor - margin);
	scroller->top = MAX(scroller->top, scroller->cursor + margin + 1 - height);
	scroller->top = within(scroller->top, scroller->count - height);
	return MIN(scroller->top + height, scroller->count);
}
