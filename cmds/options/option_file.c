#include "cmds/options/option_file.h"

#include <iconv.h>

#include "utils/text.h"

#define LARGEST_FILE (16U << 20)
#define PUNCTUATION_PREFIX "\xe2\x80" /* of U+2000 to U+203F */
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

static bool is_utf8(struct bytes *text)
{
	iconv_t checker = iconv_open("UTF-8", "UTF-8");
	auto_free char *copy = xmalloc(text->count + 1);
	char *from = text_string(text), *to = copy;
	size_t left = text->count, room = left;
	bool is_valid = strlen(from) == left && !iconv(checker, &from, &left, &to, &room);

	iconv_close(checker);
	return is_valid;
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

/* Takes a quoted run, if one starts here. */
static struct error *take_quoted(struct splitter *splitter, struct bytes *word, bool *found)
{
	const char quote = *splitter->at, *at = splitter->at + 1;

	*found = quote == '\'' || quote == '"';
	if (!*found)
		return NULL;
	for (; *at != quote; at++) {
		if (!*at || *at == '\n')
			return error_new("line %u: the quote %c is not closed", splitter->line,
					 quote);
		at += quote == '"' && at[0] == '\\' && (at[1] == '"' || at[1] == '\\');
		text_add_char(word, *at);
	}
	splitter->at = at + 1;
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
		/* Dashes and quotes of prose, which an editor or a web page has put in. */
		if (text_starts_with(splitter->at, PUNCTUATION_PREFIX))
			return error_new(
				"line %u: %.3s is a typographic mark; type a plain ', \" or - "
				"in its place, or put it between plain quotes",
				splitter->line, splitter->at);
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

struct error *option_file_read(const char *path, struct words *out)
{
	auto_vec struct bytes text = {};
	struct error *err = read_whole(path, &text);

	if (err)
		return err;
	if (!is_utf8(&text))
		return error_new("%s is not UTF-8 text; save it as that, or convert it with "
				 "`iconv -f UTF-16 -t UTF-8` (or -f WINDOWS-1252, as `file` says)",
				 path);
	unify_line_ends(&text);
	err = words_split(text_string(&text), out);
	return err ? error_wrap(err, "%s", path) : NULL;
}
