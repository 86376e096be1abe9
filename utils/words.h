/* words: a list of strings. Zero is empty. */
#pragma once

#include "utils/vec.h"

struct words {
	char **items;
	size_t count, capacity;
};

/* Frees the list and each of its strings. */
static inline void words_free(struct words *words)
{
	vec_for_each(word, words)
		free(*word);
	vec_free(words);
}
