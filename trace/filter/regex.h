/*
 * regex: matches POSIX extended regular expressions with GNU's escapes, using PCRE2.
 *
 * Patterns come from users and from files, so the work for one text is limited. A pattern that
 * backtracks too much goes on with PCRE2's one-pass matcher, which gives the same answers. If
 * that runs out of room too, the text counts as no match, and a warning names the pattern once.
 * Several threads may match with one regex at the same time.
 */
#pragma once

#include "utils/base.h"
#include "utils/error.h"

/* Zero matches bytes, and case counts. */
struct regex_options {
	bool ignores_case;
	bool is_utf8; /* a text that is not valid UTF-8 then never matches */
};

struct regex;

/* An error quotes the text, with a mark under the mistake. */
struct error *regex_compile(const char *text, struct regex_options options, struct regex **out);
void regex_free(struct regex *regex);

/* Whether it matches anywhere in the text. */
bool regex_matches(struct regex *regex, const char *text);
