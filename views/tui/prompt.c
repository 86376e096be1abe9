#include "views/tui/prompt.h"

#include <limits.h>
#include <wchar.h>

#include "utils/text.h"

static void set_text(struct prompt *prompt, const char *text)
{
	prompt->text.count = 0;
	text_add(&prompt->text, text);
	prompt->cursor = prompt->text.count;
}

void prompt_start(struct prompt *prompt, const char *text)
{
	set_text(prompt, text);
	prompt->recalled = prompt->history.count;
}

void prompt_free(struct prompt *prompt)
{
	vec_for_each(line, &prompt->history)
		free(*line);
	vec_free(&prompt->history);
	vec_free(&prompt->text);
}

/* Where the character before or after the cursor ends, going in `direction`. */
static size_t neighbour(struct prompt *prompt, int direction)
{
	const char *text = text_string(&prompt->text);
	size_t at = prompt->cursor;

	if (at == (direction < 0 ? 0 : prompt->text.count))
		return at;
	do
		at += (size_t)direction;
	while (at && (text[at] & 0xc0) == 0x80);
	return at;
}

static size_t word_start(struct prompt *prompt)
{
	size_t at = prompt->cursor;

	while (at && prompt->text.items[at - 1] == ' ')
		at--;
	while (at && prompt->text.items[at - 1] != ' ')
		at--;
	return at;
}

static void replace(struct prompt *prompt, size_t from, size_t to, const char *text, size_t size)
{
	auto_free char *rest = xstrdup(text_string(&prompt->text) + to);

	prompt->text.count = from;
	bytes_add(&prompt->text, text, size);
	prompt->cursor = prompt->text.count;
	text_add(&prompt->text, rest);
}

static void insert(struct prompt *prompt, int key)
{
	char encoded[MB_LEN_MAX];

	if (key < ' ' || key >= INPUT_UP)
		return;

	size_t size = wcrtomb(encoded, key, &(mbstate_t){});

	if (size <= sizeof(encoded))
		replace(prompt, prompt->cursor, prompt->cursor, encoded, size);
}

static void recall(struct prompt *prompt, int direction)
{
	if (prompt->recalled == (direction < 0 ? 0 : prompt->history.count))
		return;
	prompt->recalled += (size_t)direction;
	set_text(prompt, prompt->recalled < prompt->history.count
				 ? prompt->history.items[prompt->recalled]
				 : "");
}

enum prompt_outcome prompt_take_key(struct prompt *prompt, int key)
{
	switch (key) {
	case INPUT_ENTER:
		if (prompt->text.count)
			vec_push(&prompt->history, xstrdup(text_string(&prompt->text)));
		return PROMPT_ACCEPTED;
	case INPUT_ESCAPE:
		return PROMPT_CANCELLED;
	case INPUT_LEFT:
	case INPUT_RIGHT:
		prompt->cursor = neighbour(prompt, key == INPUT_LEFT ? -1 : 1);
		break;
	case INPUT_HOME:
	case INPUT_CONTROL('a'):
		prompt->cursor = 0;
		break;
	case INPUT_END:
	case INPUT_CONTROL('e'):
		prompt->cursor = prompt->text.count;
		break;
	case INPUT_UP:
	case INPUT_DOWN:
		recall(prompt, key == INPUT_UP ? -1 : 1);
		break;
	case INPUT_BACKSPACE:
		replace(prompt, neighbour(prompt, -1), prompt->cursor, "", 0);
		break;
	case INPUT_DELETE:
		replace(prompt, prompt->cursor, neighbour(prompt, 1), "", 0);
		break;
	case INPUT_CONTROL('w'):
		replace(prompt, word_start(prompt), prompt->cursor, "", 0);
		break;
	case INPUT_CONTROL('u'):
		replace(prompt, 0, prompt->cursor, "", 0);
		break;
	default:
		insert(prompt, key);
	}
	return PROMPT_EDITING;
}

void prompt_draw(struct prompt *prompt, struct pen pen)
{
	const char *text = text_string(&prompt->text);
	auto_free char *before = xstrndup(text, prompt->cursor);
	int cursor = pen.x + text_width(before);
	int scrolled = MAX(cursor - (pen.right - 2), 0);

	pen.left = pen.x;
	pen.x -= scrolled;
	pen_text(&pen, STYLE_PLAIN, text);
	terminal_place_cursor(cursor - scrolled, pen.y);
}
