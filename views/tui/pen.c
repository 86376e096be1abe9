#include "views/tui/pen.h"

#include <wchar.h>

#include "utils/text.h"

#define FULL_BLOCK 0x2588 /* narrower blocks follow it, and lower ones precede it */

const char *glyph(enum glyph glyph)
{
	static const char *const forms[][2] = {
		[GLYPH_FOLDED] = { "+", "▸" },   [GLYPH_UNFOLDED] = { "-", "▾" },
		[GLYPH_GUIDE] = { "|", "│" },    [GLYPH_RULE] = { "-", "─" },
		[GLYPH_CUT] = { "~", "…" },      [GLYPH_TIMES] = { "x", "×" },
		[GLYPH_STEP] = { ">", "›" },     [GLYPH_OUTDENTED] = { "<", "«" },
		[GLYPH_INDENTED] = { ">", "»" }, [GLYPH_EDGE] = { "|", "▏" },
		[GLYPH_MANY] = { ":", "░" },     [GLYPH_TICK] = { "|", "╷" },
		[GLYPH_POINTER] = { "v", "▾" },  [GLYPH_WAITING] = { ".", "·" },
	};

	return forms[glyph][terminal_is_unicode()];
}

/* Takes the next character of a text that has one, and gives its width. */
static int next_character(const char **text, wchar_t *character)
{
	size_t length = mbrtowc(character, *text, MB_CUR_MAX, &(mbstate_t){});
	bool is_readable = length <= MB_CUR_MAX && (terminal_is_unicode() || !(**text & 0x80));

	if (is_readable) {
		*text += length;
		if (wcwidth(*character) >= 0)
			return wcwidth(*character);
	} else {
		do
			++*text;
		while ((**text & 0xc0) == 0x80);
	}
	*character = '?';
	return 1;
}

int text_width(const char *text)
{
	wchar_t character;
	int width = 0;

	while (*text)
		width += next_character(&text, &character);
	return width;
}

struct pen pen_at(struct area area, int row)
{
	bool is_inside = row >= 0 && row < area.height;

	return (struct pen){ area.x, area.y + row, area.x, area.x + (is_inside ? area.width : 0),
			     .is_chosen = false };
}

struct pen pen_for_row(struct area area, int row, bool is_chosen)
{
	struct pen pen = pen_at(area, row);

	pen.is_chosen = is_chosen;
	if (is_chosen)
		pen_fill(&pen, STYLE_CHOSEN, " ", pen.right);
	pen.x = area.x;
	return pen;
}

static void put(struct pen *pen, enum style style, wchar_t character, int width)
{
	if (pen->x >= pen->left + !width && pen->x + MAX(width, 1) <= pen->right)
		terminal_put(pen->x, pen->y, (uint32_t)character,
			     pen->is_chosen  ? STYLE_CHOSEN
			     : pen->is_match ? STYLE_MATCH
					     : style);
	pen->x += width;
}

void pen_fill(struct pen *pen, enum style style, const char *character, int end)
{
	wchar_t wide;

	next_character(&character, &wide);
	while (pen->x < MIN(end, pen->right))
		put(pen, style, wide, 1);
}

void pen_text(struct pen *pen, enum style style, const char *text)
{
	if (pen->copy)
		text_add(pen->copy, text);
	while (*text && pen->x < pen->right) {
		wchar_t character;
		int width = next_character(&text, &character);

		if (pen->x + width + (*text != '\0') > pen->right)
			pen_fill(pen, style, glyph(GLYPH_CUT), pen->right);
		else
			put(pen, style, character, width);
	}
}

void pen_printf(struct pen *pen, enum style style, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	auto_free char *text = xvasprintf(format, args);

	va_end(args);
	pen_text(pen, style, text);
}

void pen_bar(struct pen *pen, enum style style, double share, int width)
{
	int eighths = (int)(MIN(share, 1) * width * 8 + 0.5);
	bool was_chosen = pen->is_chosen;

	/* In reverse, a bar would show the share that is not its own. */
	pen->is_chosen = false;
	for (int i = 0; i < width; i++, eighths -= 8) {
		if (eighths <= 0)
			put(pen, style, ' ', 1);
		else if (terminal_is_unicode())
			put(pen, style, FULL_BLOCK + MAX(8 - eighths, 0), 1);
		else
			put(pen, style, eighths >= 4 ? '#' : '.', 1);
	}
	pen->is_chosen = was_chosen;
}

void pen_column(struct pen *pen, enum style style, int eighths)
{
	if (eighths <= 0)
		put(pen, style, ' ', 1);
	else if (terminal_is_unicode())
		put(pen, style, FULL_BLOCK - MAX(8 - eighths, 0), 1);
	else
		put(pen, style, eighths >= 4 ? '#' : '_', 1);
}
