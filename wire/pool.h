/*
 * pool: the memory that the recorder shares with every traced process.
 *
 * It is a run of blocks, and the first holds the struct pool. A thread takes a free block, fills it
 * with events and links it to the next that it takes. The recorder zeroes a block that it has read
 * and frees it. Messages travel in blocks too. The program can scribble on all of this, so the
 * recorder checks whatever it reads.
 *
 * Blocks are aligned to their size and begin with a 256-byte header. So the second byte of a
 * writer's cursor is zero exactly when the block is full, or when there is none.
 */
#pragma once

#include "wire/event.h"

#define BLOCK_SIZE 65536
#define BLOCK_HEADER_SIZE 256
#define BLOCK_CELLS ((BLOCK_SIZE - BLOCK_HEADER_SIZE) / EVENT_SIZE)
#define BLOCK_MESSAGE_ROOM (BLOCK_SIZE - BLOCK_HEADER_SIZE)

#define POOL_MAX_BLOCKS 32768
#define POOL_EXTENT_BLOCKS 32 /* a process maps this many at a time */
#define POOL_EXTENT_SIZE ((size_t)POOL_EXTENT_BLOCKS * BLOCK_SIZE)

#define POOL_CULLABLE_IDS (1 << 18)

#define THREAD_NAME_SIZE 16

enum block_kind {
	BLOCK_FREE,
	BLOCK_FIRST, /* of a thread */
	BLOCK_MESSAGE,
};

enum block_flags {
	BLOCK_FOREIGN_IDS = 1, /* its pid and tid are those of another pid namespace */
};

enum message_turn {
	TURN_RECORDER = 1,
	TURN_PROGRAM,
	TURN_OVER, /* the program is done with the block */
};

struct block_header {
	uint32_t next; /* the block that continues this one, or 0 */

	/* In a thread's first block, and in a message. */
	uint32_t kind, flags;
	uint32_t image; /* from the welcome; a forked child keeps its parent's */
	uint32_t pid, tid;
	uint32_t parent_pid; /* 0 unless this is the first thread of a forked child */
	uint64_t ticket;     /* see NOTE_FORK; 0 if the fork was not seen */
	char name[THREAD_NAME_SIZE];

	/* A message goes each way in pieces, and the other side answers each with an empty one. */
	uint32_t turn; /* a futex */
	uint32_t piece_size;
	uint64_t whole_size;
	uint32_t is_taken_up; /* the recorder has begun to work on it */
};

struct block {
	union {
		struct block_header header;
		uint8_t header_room[BLOCK_HEADER_SIZE];
	};
	union {
		struct event cells[BLOCK_CELLS];
		uint8_t message[BLOCK_MESSAGE_ROOM];
	};
};

/* What the traced processes count as missing. */
enum pool_counter {
	COUNT_LOST_EVENTS,
	COUNT_DROPPED_EVENTS, /* by a process that may not wait for the recorder */
	COUNT_WAITED_NS,
	COUNT_CLOCKLESS_PROCESSES, /* those that made the clock fault */
	COUNT_CALLS_WITHOUT_SLOT,
	COUNT_SHARED_THREAD_POINTERS, /* threads found writing to another's block */
	COUNT_UNFIT_PROCESSES,        /* those whose kernel cannot tell them of a fork */
	COUNT_LATE_STARTS,            /* processes in which constructors ran before libmcount */
	POOL_COUNTERS
};

/* What tracing has added to some sample calls, and what changes of blocks have taken. */
struct cost_sums {
	uint64_t calls, ticks;
	uint64_t inner_ticks; /* of those, between each call's two clock reads */
	uint64_t switches, switch_ticks;
};

struct pool {
	uint32_t recorder;    /* a robust futex: the kernel marks it when the recorder dies */
	uint32_t unguarded;   /* it will not, for there are no robust futexes here */
	uint32_t stopped;     /* the recorder wants no more events */
	uint32_t block_limit; /* only blocks below it may be taken */
	uint32_t exhausted;   /* waiting for a block is useless */
	uint32_t doorbell;    /* a futex on which the recorder sleeps */
	uint32_t dozing;      /* it will sleep long unless the doorbell rings */
	uint32_t starved;     /* a writer waits for `releases` to change */
	uint32_t releases;    /* a futex */
	uint32_t has_news;
	uint32_t culled_count;
	uint32_t has_put_off_modules; /* some process went on without its plans */
	uint64_t forbidden, refused;  /* by any process's filter, and left out for that reason */
	uint64_t counters[POOL_COUNTERS];
	struct cost_sums cost;

	_Alignas(64) uint64_t taken[POOL_MAX_BLOCKS / 64];
	uint64_t news[POOL_MAX_BLOCKS / 64];     /* first blocks, and messages at TURN_RECORDER */
	uint64_t culled[POOL_CULLABLE_IDS / 64]; /* functions that are to run untraced */
};

#define shared_load(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define shared_store(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define shared_add(place, value) __atomic_fetch_add(place, value, __ATOMIC_SEQ_CST)
#define shared_exchange(place, value) __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST)
#define shared_replace(place, expected, value) __sync_bool_compare_and_swap(place, expected, value)

_Static_assert(sizeof(struct block) == BLOCK_SIZE && sizeof(struct pool) <= BLOCK_SIZE,
	       "the pool is a run of blocks");
