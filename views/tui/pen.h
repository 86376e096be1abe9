/*
 * pen: writes along one line of the screen, within bounds.
 *
 * Text is UTF-8. Whatever the terminal cannot show, a control character included, becomes a ?.
 */
#pragma once

#include "utils/bytes.h"
#include "views/tui/terminal.h"

struct area {
	int x, y, width, height;
};

struct pen {
	int x, y;
	int left, right;    /* nothing is drawn before the one, or from the other on */
	bool is_chosen;     /* everything is in STYLE_CHOSEN */
	bool is_match;      /* or else in STYLE_MATCH */
	struct bytes *copy; /* if not NULL, gets all text, whether or not it fits */
};

/* Each has a stand-in in ASCII. */
enum glyph {
	GLYPH_FOLDED,
	GLYPH_UNFOLDED,
	GLYPH_GUIDE,
	GLYPH_RULE,
	GLYPH_CUT,
	GLYPH_TIMES,
	GLYPH_STEP,
	GLYPH_OUTDENTED,
	GLYPH_INDENTED,
	GLYPH_EDGE,
	GLYPH_MANY,
	GLYPH_TICK,
	GLYPH_POINTER,
	GLYPH_WAITING,
};

const char *glyph(enum glyph glyph);

/* How many columns a text takes. */
int text_width(const char *text);

struct pen pen_at(struct area area, int row);

/* A pen for a row of a list: the chosen one is marked from edge to edge. */
struct pen pen_for_row(struct area area, int row, bool is_chosen);

/* A text that does not fit ends in a mark. */
void pen_text(struct pen *pen, enum style style, const char *text);
void pen_printf(struct pen *pen, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);

/* Repeats a character up to column `end`. */
void pen_fill(struct pen *pen, enum style style, const char *character, int end);

/* `share` is from 0 to 1. */
void pen_bar(struct pen *pen, enum style style, double share, int width);

/* One cell of a column chart, filled from below by so many eighths. */
void pen_column(struct pen *pen, enum style style, int eighths);
