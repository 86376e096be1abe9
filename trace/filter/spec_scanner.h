/* spec_scanner: what the parsers behind trace/filter/spec.h share. No other file includes it. */
#pragma once

#include <ctype.h>

#include "trace/filter/spec.h"
#include "utils/mistake.h"
#include "utils/text.h"

#define LAST_ARGUMENT 255
#define LAST_CONDITION_ARGUMENT 6

struct scanner {
	const char *text; /* the whole of it, for messages */
	const char *at;
};

#define scan_error(scanner, ...) error_at((scanner)->text, (scanner)->at, __VA_ARGS__)

/* Steps over `word` if it comes next, in either case. */
static inline bool scan_accept(struct scanner *scanner, const char *word)
{
	if (strncasecmp(scanner->at, word, strlen(word)) != 0)
		return false;
	scanner->at += strlen(word);
	return true;
}

static inline bool scan_sees_digit(const struct scanner *scanner)
{
	return isdigit((unsigned char)*scanner->at);
}

static inline bool scan_is_at_word_end(const struct scanner *scanner)
{
	return strchr(",;", *scanner->at) != NULL;
}

static inline void scan_skip_spaces(struct scanner *scanner)
{
	scanner->at += strspn(scanner->at, " \t");
}

/* A decimal number, or a hexadecimal one after 0x. `what` names it in the message. */
struct error *scan_number(struct scanner *scanner, const char *what, uint64_t least, uint64_t most,
			  uint64_t *out);

/* One of `choices`, which end with NULL, up to the end of the word or one of `stops`. */
struct error *scan_choice(struct scanner *scanner, const char *what, const char *const *choices,
			  const char *stops, unsigned *index);

struct error *scan_duration(struct scanner *scanner, uint64_t *ns);

/* Whether argN, fpargN or retval comes next. */
bool scan_sees_arg_spec(const struct scanner *scanner);
struct error *scan_arg_spec(struct scanner *scanner, struct arg_spec *out);

/* What follows "if:". */
struct error *scan_condition(struct scanner *scanner, struct condition *out);
