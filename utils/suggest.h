/*
 * suggest: the names nearest to one that was mistyped.
 *
 *	struct suggestions near = { .wanted = "mian" };
 *	suggestions_offer(&near, "main");
 *	auto_free char *hint = suggestions_finish(&near);	// "; did you mean main?"
 */
#pragma once

#include "utils/memory.h"

#define SUGGESTION_LIMIT 3

struct suggestions {
	const char *wanted;
	char *names[SUGGESTION_LIMIT]; /* nearest first */
	size_t distances[SUGGESTION_LIMIT];
	size_t count;
};

/* Keeps a copy of the name if it is a slip of the hand away, or contains what was wanted. */
void suggestions_offer(struct suggestions *near, const char *name);

/* Frees the names, and returns the end of a sentence, or the empty text. */
char *suggestions_finish(struct suggestions *near) NEVER_NULL;
