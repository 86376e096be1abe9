/*
 * regex_syntax: rewrites a POSIX extended regular expression in PCRE2's syntax. For regex.c only.
 *
 * It reads the dialect of glibc's regcomp(), with GNU's \< \> \b \B \w \W \s \S \` and \', but
 * without back-references. pcre2_pattern_convert() cannot do this: it reads those escapes as plain
 * characters, and leaves a+? and (?i) their Perl meanings.
 */
#pragma once

#include "utils/bytes.h"

struct perl_regex {
	struct bytes text;
	VEC(const char *) origins; /* for each byte of the text: where in the source it came from */
};

/* An error marks the mistake in `source`. The caller frees `out` in any case. */
struct error *regex_to_perl(const char *source, struct perl_regex *out);
void perl_regex_free(struct perl_regex *regex);
