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
 *
 * Each field that orders other memory says below which two accesses pair. The other fields are
 * hints and counters: they are accessed atomically, but nothing depends on their order.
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

/*
 * A thread counts calls in blocks of its own, each a page of its counters. Only that thread writes
 * them, and they only grow, so the recorder reads them at any time and with no ordering.
 */
#define BLOCK_COUNTERS (BLOCK_MESSAGE_ROOM / 8)
#define COUNTER_PAGES 64
#define MOST_COUNTERS (COUNTER_PAGES * BLOCK_COUNTERS)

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
	/*
	 * The block that continues this one, or 0. The writer's release store, after its last event
	 * here, pairs with the recorder's acquire load before it takes this block for finished.
	 */
	uint32_t next;

	/* In a thread's first block, and in a message. The pool's `news` publishes these. */
	uint32_t kind, flags;
	uint32_t image; /* from the welcome; a forked child keeps its parent's */
	uint32_t pid, tid;
	uint32_t parent_pid; /* 0 unless this is the first block of a forked child */
	uint64_t ticket;     /* that of the parent's NOTE_FORK; 0 if the fork was not seen */
	char name[THREAD_NAME_SIZE];

	/*
	 * A message goes each way in pieces, and the other side answers each with an empty one.
	 * `turn` is a futex. Each side's release store of it, after writing a piece and its sizes,
	 * pairs with the other side's acquire load before reading them.
	 */
	uint32_t turn;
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
		uint64_t counters[BLOCK_COUNTERS];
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
	uint32_t unguarded;   /* the kernel will not, for there are no robust futexes here */
	uint32_t stopped;     /* the recorder wants no more events */
	uint32_t block_limit; /* only blocks below it may be taken */
	uint32_t exhausted;   /* waiting for a block is useless */

	/*
	 * A futex on which the recorder sleeps. A process's increment, after it has made work,
	 * pairs with the recorder's acquire load before it looks for work. So it finds that, or
	 * stays awake.
	 */
	uint32_t doorbell;
	uint32_t dozing;  /* the recorder will sleep long unless the doorbell rings */
	uint32_t starved; /* a writer waits for `releases` to change */

	/*
	 * A futex on which writers wait for a block. The recorder's increment, after it has changed
	 * `taken`, `block_limit`, `exhausted` or `stopped`, pairs with a writer's acquire load
	 * before it reads those.
	 */
	uint32_t releases;

	/* A release store, after a bit of `news` is set, pairs with the recorder's exchange. */
	uint32_t has_news;

	/*
	 * The recorder's release store, after it sets a bit of `culled`, pairs with the acquire
	 * load in modules_follow_culls().
	 */
	uint32_t culled_count;
	uint32_t has_deferred_modules; /* some process went on without its plans */
	uint32_t python_switches;      /* how many threads of ORDER_PYTHON have done their work */
	uint64_t forbidden, refused;   /* by any process's filter, and left out for that reason */
	uint64_t counters[POOL_COUNTERS];
	struct cost_sums cost;

	/* Every call may read these two, so they have a cache line that hardly changes. */
	_Alignas(64) uint64_t hide_key; /* see libmcount/scope.h; 0 ends all hiding */
	uint64_t short_ticks;           /* a shorter call may retract its entry */

	/*
	 * A bit for each block. The recorder's atomic clearing of one, after it has zeroed the
	 * block, pairs with the atomic setting by which a thread takes it.
	 */
	_Alignas(64) uint64_t taken[POOL_MAX_BLOCKS / 64];

	/*
	 * First blocks, and messages whose turn has changed. A process's atomic setting of a bit,
	 * after filling the header, pairs with the recorder's exchange of the word.
	 */
	uint64_t news[POOL_MAX_BLOCKS / 64];
	uint64_t culled[POOL_CULLABLE_IDS / 64]; /* functions that are to be counted, not timed */

	char runtime_path[4096]; /* what LD_PRELOAD should say, for a program that lacks it */
};

/* An acquire, a release, and three that are both. */
#define shared_load(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define shared_store(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define shared_add(place, value) __atomic_fetch_add(place, value, __ATOMIC_SEQ_CST)
#define shared_exchange(place, value) __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST)
#define shared_replace(place, expected, value) __sync_bool_compare_and_swap(place, expected, value)

_Static_assert(sizeof(struct block) == BLOCK_SIZE && sizeof(struct pool) <= BLOCK_SIZE,
	       "the pool is a run of blocks");
