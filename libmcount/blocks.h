/*
 * blocks: this process's view of the pool (wire/pool.h).
 *
 * Only the first extent is mapped at the start, and later ones when first needed, so a program
 * that locks its memory or limits its address space pays for what it uses. Nothing here takes a
 * lock, and all of it is safe in signal handlers.
 */
#pragma once

#include "wire/pool.h"
#include "wire/welcome.h"

bool blocks_open(int descriptor, const struct welcome *welcome);
void blocks_close(void);
struct pool *blocks_pool(void);

/* False once the recorder has stopped or died. */
bool blocks_are_read(void);

/* Takes a free block without waiting. Returns its number, or 0. */
uint32_t blocks_take(void);

/* Waits a while for a free block. False if that is useless. */
bool blocks_wait(void);

struct block *blocks_at(uint32_t number);

/* How far into the pool an address lies. */
uint64_t blocks_position(const void *address);

/* Says in a header which thread this is. */
void blocks_sign(struct block_header *header, enum block_kind kind);

/* This process and its descendants are in a pid namespace that is not the recorder's. */
void blocks_note_foreign_ids(void);

/* Tells the recorder of a first block or a message. */
void blocks_announce(uint32_t number);

/* Wakes the recorder if it is in a long sleep. */
void blocks_nudge(void);

/* Sleeps while a futex in the pool holds `value`, but not for long. */
void blocks_sleep_on(uint32_t *futex, uint32_t value);

static inline void blocks_count(enum pool_counter counter)
{
	shared_add(&blocks_pool()->counters[counter], 1);
}
