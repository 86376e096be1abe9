#include "trace/filter/regex_syntax.h"

#include <ctype.h>

#include "utils/mistake.h"
#include "utils/text.h"

#define DEEPEST_NESTING 32 /* of groups, and of repetitions of one thing */
#define NOTHING SIZE_MAX

struct rewriter {
	const char *source, *at;
	struct perl_regex *out;
	size_t last_start;    /* in the output, of what a repetition would repeat; or NOTHING */
	unsigned repetitions; /* that it has already */
	size_t group_starts[DEEPEST_NESTING]; /* of the open groups, in the output */
	size_t depth;
};

static struct error *mistake(const struct rewriter *rewriter, const char *at, const char *reason)
{
	return error_at(rewriter->source, at, "not a regular expression: %s", reason);
}

static void emit(struct rewriter *rewriter, const char *text)
{
	text_add(&rewriter->out->text, text);
	while (rewriter->out->origins.count < rewriter->out->text.count)
		vec_push(&rewriter->out->origins, rewriter->at);
}

static void copy(struct rewriter *rewriter, size_t length)
{
	for (; length; length--, rewriter->at++)
		emit(rewriter, (char[]){ *rewriter->at, '\0' });
}

/* Writes `text` for the next `length` characters. */
static void replace(struct rewriter *rewriter, size_t length, const char *text)
{
	emit(rewriter, text);
	rewriter->at += length;
}

/* One character, with all of its bytes if it is UTF-8. */
static void copy_literal(struct rewriter *rewriter)
{
	if (isascii(*rewriter->at) && !isalnum((unsigned char)*rewriter->at))
		emit(rewriter, "\\");
	copy(rewriter, 1);
	while ((*rewriter->at & 0xc0) == 0x80)
		copy(rewriter, 1);
}

/* Puts a group around the last thing. Perl would read a second + or ? as a modifier of the first.
 */
static void group_last(struct rewriter *rewriter)
{
	static const char opening[] = "(?:";
	const size_t added = strlen(opening), start = rewriter->last_start;
	struct perl_regex *out = rewriter->out;
	size_t length = out->text.count - start;

	emit(rewriter, opening);
	memmove(out->text.items + start + added, out->text.items + start, length);
	memmove(out->origins.items + start + added, out->origins.items + start,
		length * sizeof(char *));
	memcpy(out->text.items + start, opening, added);
	emit(rewriter, ")");
}

static struct error *rewrite_counts(struct rewriter *rewriter)
{
	static const char digits[] = "0123456789";
	const char *first = rewriter->at + 1, *end = first + strspn(first, digits);

	if (*end == ',')
		end += 1 + strspn(end + 1, digits);
	if (*end != '}' || end == first)
		return mistake(rewriter, rewriter->at, "expected a count such as {2} or {2,5}");
	replace(rewriter, 1, *first == ',' ? "{0" : "{");
	copy(rewriter, (size_t)(end + 1 - first));
	return NULL;
}

static struct error *rewrite_repetition(struct rewriter *rewriter)
{
	if (rewriter->last_start == NOTHING)
		return mistake(
			rewriter, rewriter->at,
			rewriter->at == rewriter->source && strchr("*?", *rewriter->at)
				? "there is nothing to repeat; for wildcards, add --match=glob"
				: "there is nothing to repeat");
	if (rewriter->repetitions == DEEPEST_NESTING)
		return error_at(rewriter->source, rewriter->at,
				"the pattern has too many repetitions");
	if (rewriter->repetitions++)
		group_last(rewriter);
	if (*rewriter->at == '{')
		return rewrite_counts(rewriter);
	copy(rewriter, 1);
	return NULL;
}

/* Within brackets: a character, [:class:], [.c.] or [=c=]. A backslash is a plain character. */
static struct error *rewrite_member(struct rewriter *rewriter)
{
	const char *at = rewriter->at;

	if (at[0] != '[' || !at[1] || !strchr(":.=", at[1])) {
		copy_literal(rewriter);
	} else if (at[1] == ':') {
		size_t length = strspn(at + 2, "abcdefghijklmnopqrstuvwxyz");

		if (!text_starts_with(at + 2 + length, ":]"))
			return mistake(rewriter, at, "expected a class such as [:alpha:]");
		copy(rewriter, length + strlen("[::]"));
	} else {
		if (!at[2] || at[3] != at[1] || at[4] != ']')
			return mistake(rewriter, at,
				       "expected one character, as in [.-.] or [=a=]");
		rewriter->at += strlen("[.");
		copy_literal(rewriter);
		rewriter->at += strlen(".]");
	}
	return NULL;
}

static struct error *rewrite_brackets(struct rewriter *rewriter)
{
	const char *opening = rewriter->at;
	struct error *err = NULL;

	copy(rewriter, 1 + (opening[1] == '^'));
	for (const char *first = rewriter->at;
	     !err && (*rewriter->at != ']' || rewriter->at == first);) {
		if (!*rewriter->at)
			return mistake(rewriter, opening, "this [ is not closed");
		err = rewrite_member(rewriter);
		if (!err && rewriter->at[0] == '-' && rewriter->at[1] && rewriter->at[1] != ']') {
			copy(rewriter, 1);
			err = rewrite_member(rewriter);
		}
	}
	if (!err)
		copy(rewriter, 1);
	return err;
}

static struct error *rewrite_escape(struct rewriter *rewriter)
{
	static const char *const anchors[256] = {
		['<'] = "\\b(?=\\w)", ['>'] = "\\b(?<=\\w)", ['b'] = "\\b",
		['B'] = "\\B",        ['`'] = "\\A",         ['\''] = "\\z"
	};
	unsigned char letter = (unsigned char)rewriter->at[1];

	if (!letter)
		return mistake(rewriter, rewriter->at, "it ends in a backslash");
	if (letter >= '1' && letter <= '9')
		return error_at(rewriter->source, rewriter->at,
				"a pattern cannot have back-references");
	if (anchors[letter]) {
		replace(rewriter, 2, anchors[letter]);
		rewriter->last_start = NOTHING;
	} else if (strchr("wWsS", letter)) {
		copy(rewriter, 2);
	} else {
		rewriter->at++;
		copy_literal(rewriter);
	}
	return NULL;
}

static struct error *open_group(struct rewriter *rewriter)
{
	if (rewriter->depth == DEEPEST_NESTING)
		return error_at(rewriter->source, rewriter->at, "more than %d groups are nested",
				DEEPEST_NESTING);
	rewriter->group_starts[rewriter->depth++] = rewriter->out->text.count;
	rewriter->last_start = NOTHING;
	replace(rewriter, 1, "(?:");
	return NULL;
}

static struct error *rewrite_next(struct rewriter *rewriter)
{
	char letter = *rewriter->at;

	if (strchr("*+?{", letter))
		return rewrite_repetition(rewriter);
	rewriter->last_start = strchr("^$|", letter) ? NOTHING : rewriter->out->text.count;
	rewriter->repetitions = 0;
	if (letter == '(')
		return open_group(rewriter);
	if (letter == '[')
		return rewrite_brackets(rewriter);
	if (letter == '\\')
		return rewrite_escape(rewriter);
	if (letter == ')' && rewriter->depth) {
		rewriter->last_start = rewriter->group_starts[--rewriter->depth];
		copy(rewriter, 1);
	} else if (strchr("^$|.", letter)) {
		copy(rewriter, 1);
	} else {
		copy_literal(rewriter);
	}
	return NULL;
}

struct error *regex_to_perl(const char *source, struct perl_regex *out)
{
	struct rewriter rewriter = { source, source, out, .last_start = NOTHING };
	struct error *err = NULL;

	*out = (struct perl_regex){};
	while (!err && *rewriter.at)
		err = rewrite_next(&rewriter);
	if (!err && rewriter.depth)
		return mistake(&rewriter, out->origins.items[rewriter.group_starts[0]],
			       "this ( is not closed");
	return err;
}

void perl_regex_free(struct perl_regex *regex)
{
	vec_free(&regex->text);
	vec_free(&regex->origins);
}
