/*
 * terminal: drives the screen, the keyboard and the mouse. No other file calls ncurses.
 *
 * The terminal is restored however the tool ends: by returning, by exit or by a signal.
 */
#pragma once

#include "utils/base.h"
#include "utils/error.h"

/* A key is a Unicode character or one of these. */
enum {
	INPUT_NONE = 0,
	INPUT_TAB = '\t',
	INPUT_ENTER = '\n',
	INPUT_ESCAPE = 0x1b,
	INPUT_BACKSPACE = 0x7f,
	INPUT_UP = 0x110000,
	INPUT_DOWN,
	INPUT_LEFT,
	INPUT_RIGHT,
	INPUT_PAGE_UP,
	INPUT_PAGE_DOWN,
	INPUT_HOME,
	INPUT_END,
	INPUT_DELETE,
	INPUT_BACK_TAB,
	INPUT_CLICK,
	INPUT_WHEEL_UP,
	INPUT_WHEEL_DOWN,
	INPUT_RESIZE,
	INPUT_CLOSED, /* the terminal is gone, or a signal asks the tool to end */
};

#define INPUT_CONTROL(letter) ((letter)&0x1f)

struct input {
	int key;
	int x, y; /* of the mouse */
};

enum style {
	STYLE_PLAIN,
	STYLE_FAINT,
	STYLE_STRONG,
	STYLE_HEADING,
	STYLE_BAND, /* the lines at the top and the bottom */
	STYLE_CHOSEN,
	STYLE_MATCH,
	STYLE_WARNING,
	STYLE_VALUE,
	STYLE_RED, /* these six in the order of enum color */
	STYLE_GREEN,
	STYLE_BLUE,
	STYLE_YELLOW,
	STYLE_MAGENTA,
	STYLE_CYAN,
	STYLE_WAITING, /* time off the CPU. No function has these two */
	STYLE_WAITING_BOX,
	STYLE_FIRST_BOX,
	STYLE_COUNT = STYLE_FIRST_BOX + 12,
};

bool terminal_is_attached(void);
struct error *terminal_open(bool wants_color);

/* Returns the signal that asked the tool to end, or 0. */
int terminal_close(void);

/* Lends the terminal to another program, and takes it back. */
void terminal_suspend(void);
void terminal_resume(void);

int terminal_width(void);
int terminal_height(void);
bool terminal_is_unicode(void);
bool terminal_has_color(void);

/* INPUT_NONE after `timeout_ms`, which is negative for no limit. */
struct input terminal_read(int timeout_ms);

void terminal_erase(void);

/* A character without width joins the one before it. */
void terminal_put(int x, int y, uint32_t character, enum style style);

/* The cursor is hidden unless it was placed since the screen was erased. */
void terminal_place_cursor(int x, int y);
void terminal_show(void);
