/* text: builds text in a `struct bytes`, quickly. No NUL is kept at its end until text_string(). */
#pragma once

#include "utils/bytes.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static inline void text_add(struct bytes *text, const char *string)
{
	bytes_add(text, string, strlen(string));
}

static inline void text_add_char(struct bytes *text, char letter)
{
	vec_push(text, (uint8_t)letter);
}

static inline void text_repeat(struct bytes *text, char letter, size_t count)
{
	vec_reserve(text, text->count + count);
	memset(text->items + text->count, letter, count);
	text->count += count;
}

/* The text so far, valid until it changes. */
static inline char *text_string(struct bytes *text)
{
	vec_reserve(text, text->count + 1);
	text->items[text->count] = '\0';
	return (char *)text->items;
}

void text_printf(struct bytes *text, const char *format, ...) PRINTF_LIKE(2, 3);

/* These pad with spaces on the left, up to `width`. */
void text_add_decimal(struct bytes *text, uint64_t number, size_t width);
void text_add_hex(struct bytes *text, uint64_t number, size_t width);
void text_add_padded(struct bytes *text, const char *string, size_t width);

/* Control characters and bytes that are not UTF-8 become \n, \t, \x1b and the like. */
void text_add_escaped(struct bytes *text, const char *string);
void text_add_escaped_bytes(struct bytes *text, const void *data, size_t size);

/* A new string, as text_add_escaped() would write it. */
char *text_escaped(const char *string) NEVER_NULL;

/* As a JSON string, with its quotes. */
void text_add_json(struct bytes *text, const char *string);

/* With &, < and > as entities. */
void text_add_html(struct bytes *text, const void *data, size_t size);

/* Cuts a text that is longer than `most` bytes between two characters, and adds three dots. */
void text_cut(struct bytes *text, size_t most);

static inline bool text_starts_with(const char *string, const char *prefix)
{
	return strncmp(string, prefix, strlen(prefix)) == 0;
}

/* Whether `word` is one of `words`, which are joined by spaces. */
bool text_has_word(const char *words, const char *word);

/* What follows the last slash. */
static inline const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
