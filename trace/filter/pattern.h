/*
 * pattern: matches function names against a name or pattern that the user gave.
 *
 * A text without special characters must equal the name. Any other is an unanchored extended
 * regular expression or a glob, unless it starts with "operator ". A mangled text is demangled
 * first. Callers pass names as views show them: demangled in the same style. Several threads may
 * match with one pattern.
 */
#pragma once

#include "binary/names/demangle.h"
#include "utils/base.h"
#include "utils/error.h"

enum pattern_syntax {
	PATTERN_REGEX,
	PATTERN_GLOB,
	PATTERN_EXACT, /* never chosen by the user */
};

struct pattern_style {
	enum pattern_syntax syntax;
	enum demangle_style demangle;
	bool ignores_aliases; /* as uftrace did, when it chose which values to record */
};

struct pattern {
	enum pattern_syntax syntax;
	char *text;
	bool matches_all; /* as "." does, so that the caller need not demangle */
	bool ignores_aliases;
	struct regex *regex; /* or NULL */
};

struct error *pattern_compile(const char *text, struct pattern_style style, struct pattern *out);
void pattern_free(struct pattern *pattern);

/* Any pattern also matches the name that equals its text, such as foo.part.0 or f(int). */
bool pattern_matches(const struct pattern *pattern, const char *name);

/* The same for a function, which may be a compiler's clone or glibc's alias of what it names. */
bool pattern_names_function(const struct pattern *pattern, const char *name);

/* For a function that it names: which of its arguments the user means by `number`. */
unsigned pattern_argument(const struct pattern *pattern, const char *name, unsigned number);

/* `wanted` follows the @: the start of the file's base name, or "plt". NULL matches any. */
bool module_matches(const char *wanted, const char *module_path, bool is_library_call);
