#include "views/text/symbolize.h"

#include <ctype.h>
#include <errno.h>

#include "utils/file.h"
#include "views/output.h"
#include "views/text/address_text.h"

#define BLANKS " \t\r\n,"
#define LONGEST_WORD 64
#define LONGEST_LINE (64 << 10)

struct symbolizer {
	struct address_source *source;
	enum demangle_style style;
	bool as_json;
	struct output output;
};

static void print_facts(struct symbolizer *symbolizer, struct address_facts facts)
{
	(symbolizer->as_json ? address_json : address_text)(&symbolizer->output.text, &facts,
							    symbolizer->style);
	output_end_line(&symbolizer->output);
}

/* False unless it is a line of backtrace_symbols(): FILE(SYMBOL+0x11de) [0x55d0c2a011de]. */
static bool name_frame(struct symbolizer *symbolizer, char *line)
{
	char *bracket = strrchr(line, '['), *end;
	uint64_t address = bracket ? strtoull(bracket + 1, &end, 16) : 0;

	if (!address || *end != ']')
		return false;
	*bracket = '\0';

	char *parenthesis = strrchr(line, '('),
	     *plus = parenthesis ? strrchr(parenthesis, '+') : NULL;

	if (!address_source_is_file(symbolizer->source) || !plus) {
		print_facts(symbolizer, address_source_find(symbolizer->source, address));
		return true;
	}
	*parenthesis = *plus = '\0';
	print_facts(symbolizer,
		    address_source_find_offset(symbolizer->source, line + strspn(line, BLANKS),
					       parenthesis + 1, strtoull(plus + 1, NULL, 16)));
	return true;
}

static struct error *name_word(struct symbolizer *symbolizer, const char *word)
{
	char *end;

	errno = 0;

	uint64_t address = strtoull(word, &end, 16);

	if (!isxdigit((unsigned char)*word) || *end || errno)
		return error_new("'%.*s' is no address: expected up to 16 hex digits, with or "
				 "without 0x",
				 LONGEST_WORD, word);
	print_facts(symbolizer, address_source_find(symbolizer->source, address));
	return NULL;
}

static struct error *name_line(struct symbolizer *symbolizer, char *line)
{
	struct error *err = NULL;

	*strchrnul(line, '#') = '\0';
	if (name_frame(symbolizer, line))
		return NULL;
	for (char *word; !err && (word = strsep(&line, BLANKS));)
		err = *word ? name_word(symbolizer, word) : NULL;
	return err;
}

/* The end of the first line or, in an unfinished line of bare addresses, of the last whole one. */
static char *end_of_whole_part(char *text)
{
	char *end = strpbrk(text, "\r\n");

	if (end || text[strspn(text, "0123456789abcdefABCDEFxX" BLANKS)])
		return end;
	for (char *at = text; (at = strpbrk(at, BLANKS)); at++)
		end = at;
	return end;
}

/* Takes the words that are whole, and leaves the rest in `input`. */
static struct error *name_whole_words(struct symbolizer *symbolizer, struct bytes *input)
{
	char *word = text_string(input);

	if (strlen(word) < input->count)
		return error_new("the input holds a NUL byte: expected addresses as plain text");
	if (text_starts_with(word, BYTE_ORDER_MARK))
		word += strlen(BYTE_ORDER_MARK);
	for (char *end; (end = end_of_whole_part(word)); word = end + 1) {
		*end = '\0';

		struct error *err = name_line(symbolizer, word);

		if (err)
			return err;
	}
	input->count = strlen(word);
	memmove(input->items, word, input->count + 1);
	if (input->count <= LONGEST_LINE)
		return NULL;
	input->count = 0;
	return name_line(symbolizer, (char *)input->items);
}

static struct error *name_input(struct symbolizer *symbolizer)
{
	auto_vec struct bytes input = {};
	struct error *err = NULL;

	for (ssize_t got = 1; !err && got && output_flush(&symbolizer->output);) {
		got = file_read_more(STDIN_FILENO, &input, 64 << 10);
		if (got < 0)
			return error_errno("cannot read the input");
		if (!got)
			text_add_char(&input, '\n');
		err = name_whole_words(symbolizer, &input);
	}
	return err;
}

struct error *symbolize_print(struct address_source *source, char **words,
			      enum demangle_style style, bool as_json)
{
	struct symbolizer symbolizer = { source, style, .as_json = as_json };
	struct error *err = output_open_file(&symbolizer.output, NULL);

	if (err)
		return err;
	for (char **word = words; *word && !err; word++)
		err = name_frame(&symbolizer, *word) ? NULL : name_word(&symbolizer, *word);
	if (!*words)
		err = name_input(&symbolizer);
	return output_close(&symbolizer.output, err);
}
