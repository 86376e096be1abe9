#include "utils/text_pool.h"

#define BLOCK_SIZE (64 << 10)

const char *text_pool_add(struct text_pool *pool, const char *text)
{
	size_t size = strlen(text) + 1;

	if (size > pool->room) {
		pool->room = MAX(size, BLOCK_SIZE);
		pool->next = xmalloc(pool->room);
		vec_push(&pool->blocks, pool->next);
	}

	char *copy = memcpy(pool->next, text, size);

	pool->next += size;
	pool->room -= size;
	return copy;
}

void text_pool_free(struct text_pool *pool)
{
	words_free(&pool->blocks);
	*pool = (struct text_pool){};
}
