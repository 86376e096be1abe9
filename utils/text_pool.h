/* text_pool: keeps many strings that are freed together, without malloc's overhead for each. */
#pragma once

#include "utils/words.h"

/* Zero is empty. */
struct text_pool {
	struct words blocks;
	char *next; /* the free part of the last block */
	size_t room;
};

/* Returns a copy, which stays where it is until the pool is freed. */
const char *text_pool_add(struct text_pool *pool, const char *text) NEVER_NULL;
void text_pool_free(struct text_pool *pool);
