/*
 * shared_pool: the recorder's side of wire/pool.h.
 *
 * Each program image maps the pool through an open file description of its own, which holds a
 * lock. The kernel drops that lock with the last mapping, in whatever process or namespace, and so
 * tells when an image and all its forks have gone.
 */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "utils/error.h"
#include "wire/pool.h"

#define SHARED_POOL_NAME "calltrail"

struct shared_pool {
	struct pool *header;
	int fd;
	uint32_t block_count;
	uint32_t slack;       /* blocks that may wait to be read */
	uint32_t extra;       /* for those that were taken and never seen again */
	atomic_uint released; /* since writers were last told. It orders nothing */
	bool is_closing;      /* no block is given back any more */
	atomic_bool is_claimed[POOL_MAX_BLOCKS]; /* a thread is known to hold the block */
};

/* `buffer_size` is -b, or 0. */
struct error *shared_pool_create(struct shared_pool *pool, uint64_t buffer_size);

/* From now on, programs notice when the calling thread dies. */
void shared_pool_guard(struct shared_pool *pool);

/* Tells the programs to stop tracing. */
void shared_pool_stop(struct shared_pool *pool);
void shared_pool_close(struct shared_pool *pool);

/* A descriptor for an image, which counts from 1; or -1. */
int shared_pool_lend(const struct shared_pool *pool, uint32_t image);

/* Image 0 stands for any. */
bool shared_pool_is_mapped(const struct shared_pool *pool, uint32_t image);

static inline bool shared_pool_has(const struct shared_pool *pool, uint64_t number)
{
	return number && number < pool->block_count;
}

static inline struct block *shared_pool_block(const struct shared_pool *pool, uint32_t number)
{
	return (struct block *)pool->header + number;
}

/* How many cells of a block, from the first, may have been written. Touches no page. */
size_t shared_pool_touched_cells(const struct shared_pool *pool, uint32_t number, size_t known);

/* A free block for the recorder's own use, or 0. */
uint32_t shared_pool_take(struct shared_pool *pool);

/* False if it is claimed already. Pairs with shared_pool_release(), which another worker ran. */
static inline bool shared_pool_claim(struct shared_pool *pool, uint32_t number)
{
	return !atomic_exchange(&pool->is_claimed[number], true);
}

/* Nothing after the first `used_size` bytes may have been written. */
void shared_pool_release(struct shared_pool *pool, uint32_t number, size_t used_size);

struct block_numbers {
	uint32_t *items;
	size_t count, capacity;
};

void shared_pool_take_news(struct shared_pool *pool, struct block_numbers *out);

/* In the middle of a round: lets waiting writers go on once there is enough room for them. */
void shared_pool_relieve(struct shared_pool *pool);

/* Ends a round of reading: lets waiting writers go on. `held` blocks cannot be released yet. */
void shared_pool_supply(struct shared_pool *pool, size_t held);

/* Until the doorbell is no longer `rung`. A dozing recorder is woken by any full block. */
void shared_pool_sleep(struct shared_pool *pool, uint32_t rung, uint64_t ns, bool dozes);

void futex_wake_all(uint32_t *futex);

/* Whether a process besides `known` and the recorder maps it. A new child may not have said so. */
bool shared_pool_has_other_user(const struct shared_pool *pool, pid_t known);
bool shared_pool_is_mapped_by(const struct shared_pool *pool, pid_t tid);
