#include "cmds/option_file.h"

#include <iconv.h>

#include "utils/text.h"

#define LARGEST_FILE (16U << 20)
#define NO_BREAK_SPACE "\xc2\xa0"

struct splitter {
	const char *at;
	unsigned line;
};

static struct error *read_whole(const char *path, struct bytes *out)
{
	auto_fclose FILE *file = fopen(path, "re");
	char block[4096];
	size_t size;

	if (!file)
		return error_errno("cannot open %s", path);
	while ((size = fread(block, 1, sizeof(block), file)) > 0) {
		if (out->count > LARGEST_FILE)
			return error_new("%s is too large for a file of options", path);
		bytes_add(out, block, size);
	}
	return ferror(file) ? error_errno("cannot read %s", path) : NULL;
}

/* Leaves the text as it is unless it is whole UTF-16 with a byte-order mark. */
static void convert_utf16(struct bytes *text)
{
	const char *start = text_string(text);

	if (!text_starts_with(start, "\xff\xfe") && !text_starts_with(start, "\xfe\xff"))
		return;

	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	size_t left = text->count;
	size_t room = 2 * left;

	if ((intptr_t)converter == -1)
		return;

	auto_free char *converted = xmalloc(room);
	char *from = (char *)text->items;
	char *to = converted;

	if (iconv(converter, &from, &left, &to, &room) != (size_t)-1) {
		text->count = 0;
		bytes_add(text, converted, (size_t)(to - converted));
	}
	iconv_close(converter);
}

static void unify_line_ends(struct bytes *text)
{
	const char *letters = text_string(text);
	size_t kept = 0;

	for (size_t i = 0; i < text->count; i++) {
		if (letters[i] != '\r')
			text->items[kept++] = (uint8_t)letters[i];
		else if (letters[i + 1] != '\n')
			text->items[kept++] = '\n';
	}
	text->count = kept;
}

/* The length of the blank at `at`, or 0. Ctrl-Z ends some files from Windows. */
static size_t blank_length(const char *at)
{
	if (text_starts_with(at, BYTE_ORDER_MARK))
		return strlen(BYTE_ORDER_MARK);
	if (text_starts_with(at, NO_BREAK_SPACE))
		return strlen(NO_BREAK_SPACE);
	if (at[0] == '\\' && at[1 + strspn(at + 1, " \t")] == '\n')
		return 1;
	return *at && strchr(" \t\n\f\v\032", *at);
}

static void skip_to_word(struct splitter *splitter)
{
	while (*splitter->at == '#' || blank_length(splitter->at)) {
		splitter->line += *splitter->at == '\n';
		splitter->at += blank_length(splitter->at) ?: strcspn(splitter->at, "\n");
	}
}

/* Takes a quoted run, if one starts here. Editors for prose make the quotes curly. */
static struct error *take_quoted(struct splitter *splitter, struct bytes *word, bool *found)
{
	static const char *const quotes[][2] = {
		{ "'", "'" }, { "\"", "\"" }, { "\u2018", "\u2019" }, { "\u201c", "\u201d" }
	};

	for (size_t i = 0; i < ARRAY_SIZE(quotes); i++) {
		const char *closing = quotes[i][1];

		*found = text_starts_with(splitter->at, quotes[i][0]);
		if (!*found)
			continue;

		const char *at = splitter->at + strlen(quotes[i][0]);

		for (; !text_starts_with(at, closing); at++) {
			if (!*at || *at == '\n')
				return error_new("line %u: the quote %s is not closed",
						 splitter->line, quotes[i][0]);
			at += *closing == '"' && at[0] == '\\' && (at[1] == '"' || at[1] == '\\');
			text_add_char(word, *at);
		}
		splitter->at = at + strlen(closing);
		break;
	}
	return NULL;
}

static struct error *take_word(struct splitter *splitter, struct words *out)
{
	auto_vec struct bytes word = {};

	while (*splitter->at && !blank_length(splitter->at)) {
		bool was_quoted;
		struct error *err = take_quoted(splitter, &word, &was_quoted);

		if (err)
			return err;
		if (was_quoted)
			continue;
		if (splitter->at[0] == '\\' && splitter->at[1] && strchr("'\" #", splitter->at[1]))
			splitter->at++;
		text_add_char(&word, *splitter->at++);
	}
	vec_push(out, xstrdup(text_string(&word)));
	return NULL;
}

struct error *words_split(const char *text, struct words *out)
{
	struct splitter splitter = { .at = text, .line = 1 };
	struct error *err = NULL;

	for (skip_to_word(&splitter); !err && *splitter.at; skip_to_word(&splitter))
		err = take_word(&splitter, out);
	return err;
}

void words_free(struct words *words)
{
	vec_for_each(word, words)
		free(*word);
	vec_free(words);
}

struct error *option_file_read(const char *path, struct words *out)
{
	auto_vec struct bytes text = {};
	struct error *err = read_whole(path, &text);

	if (err)
		return err;
	convert_utf16(&text);
	unify_line_ends(&text);
	if (strlen(text_string(&text)) != text.count)
		return error_new("%s is not a text file; save it as UTF-8", path);
	err = words_split(text_string(&text), out);
	return err ? error_wrap(err, "%s", path) : NULL;
}
