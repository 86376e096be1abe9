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

/* False once the recorder has stopped or died, or its time is up. */
bool blocks_have_reader(void);

/* Takes a free block without waiting. Returns its number, or 0. */
uint32_t blocks_take(void);

/* For a block that nothing has been written to. */
void blocks_give_back(uint32_t number);

/* The state of one wait for a block or for an answer. The caller sets only the first member. */
struct wait {
	unsigned limit_factor; /* the time limit, in multiples of the welcome's longest_wait_ns */
	uint64_t start_ns, end_ns;
	unsigned rounds; /* how often the recorder freed blocks and none came to us */
};

/* Waits a while for a free block. False if that is useless, or has taken too long. */
bool blocks_wait(struct wait *wait);

/* True from such a failure until the recorder has freed a block. Nobody waits meanwhile. */
bool blocks_have_run_out(void);

/* Whether events are lost because the process may not wait, and not for want of memory. */
bool blocks_wait_was_too_long(void);

/* From now on, more of the pool is mapped only when waiting does not help. */
void blocks_limit_mapping(void);

/* blocks_have_reader() turns false after so long. 0 is no limit. */
void blocks_set_duration(uint64_t ns);

struct block *blocks_at(uint32_t number);

/* How far into the pool an address lies. */
uint64_t blocks_position(const void *address);

/* Fills in the kind, and the ids of the calling thread. */
void blocks_fill_header(struct block_header *header, enum block_kind kind);

/* This process and its descendants are in a pid namespace that is not the recorder's. */
void blocks_note_foreign_ids(void);

/* Tells the recorder of a first block or a message. */
void blocks_announce(uint32_t number);

/* Wakes the recorder if it is in a long sleep. */
void blocks_wake_recorder(void);

/* Sleeps a while, if a futex in the pool holds `value`. False once the wait has taken too long. */
bool blocks_sleep_on(uint32_t *futex, uint32_t value, struct wait *wait);

static inline void blocks_count(enum pool_counter counter)
{
	shared_add(&blocks_pool()->counters[counter], 1);
}
