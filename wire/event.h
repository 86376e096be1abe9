/*
 * event: what a thread writes into its block, a 16-byte cell at a time.
 *
 * A writer reserves a cell with one instruction, fills it, and stores `word` last, so a cell whose
 * kind is zero is not whole yet. That store is a release (a plain mov on x86-64, stlr on aarch64),
 * which pairs with the recorder's acquire load of `word`.
 *
 * A signal handler may write later cells in between. The recorder then skips the unfinished cell.
 * If its writer ever finishes it, that adds a NOTE_LATE with its position.
 * Assembly includes this file too.
 */
#pragma once

#define EVENT_SIZE 16
#define EVENT_TIME_HIGH_AT 4
#define EVENT_SP_AT 6
#define EVENT_WORD_AT 12
#define EVENT_PAYLOAD_CELLS_AT 16
#define EVENT_PAYLOAD_SIZE_AT 20
#define EVENT_PAYLOAD_BYTES_AT 24

/* A word is an id, a kind and flags. */
#define EVENT_ID_MASK 0x00ffffff
#define EVENT_KIND_SHIFT 24
#define EVENT_KIND_MASK 0x0f000000
#define EVENT_NO_SLOT 0x10000000     /* no return of its own will follow */
#define EVENT_HAS_PAYLOAD 0x20000000 /* a struct event_payload follows */
#define EVENT_CALLS_NOTHING 0x40000000
#define EVENT_STAYS EVENT_CALLS_NOTHING /* in a tail call, that bit forbids taking it back */

/* Only in a site's return word, where they ask for more than writing it. No event has them. */
#define RETURN_MAY_RETRACT 0x40000000
#define RETURN_ENDS_SCOPE 0x80000000

#define EVENT_CALL_WORD 0x01000000
#define EVENT_RETURN_WORD 0x02000000
#define EVENT_TAIL_CALL_WORD (0x03000000 | EVENT_NO_SLOT)
#define EVENT_PENDING_WORD 0x09000000

#ifndef __ASSEMBLER__

#include "utils/base.h"

#define EVENT_FIELD_MASK ((1ULL << 48) - 1)

struct event {
	uint64_t time_and_sp; /* 48 bits of the clock, then the low 16 bits of sp */
	uint32_t sp_high;     /* sp is where the call's return address lies */
	uint32_t word;
};

enum event_kind {
	EVENT_NONE,
	EVENT_CALL, /* the id of this and of the next six is a function's */
	EVENT_RETURN,
	EVENT_TAIL_CALL,     /* it shares its return with the frame at the same sp */
	EVENT_HANDLER_CALL,  /* the kernel delivered a signal */
	EVENT_FIRST_CALL,    /* the first on a stack that someone built by hand */
	EVENT_INLINE_CALL,   /* written by -finstrument-functions, so sp is only near */
	EVENT_INLINE_RETURN, /* likewise */
	EVENT_NOTE,          /* the id is an event_note */
	EVENT_PENDING,       /* the id counts the cells of an event that is being written */

	/*
	 * Of an interpreter's own functions. Many may share one sp, which lies within the frame of
	 * the interpreter's loop, so only their order tells how they nest.
	 */
	EVENT_INTERPRETED_CALL = 14,
	EVENT_INTERPRETED_RETURN,
};

/* Flags of those two. */
enum interpreted_flags {
	INTERPRETED_SWITCHES = 0x10000000, /* it is resumed, or suspended */
	INTERPRETED_ABRUPTLY = 0x40000000, /* it is found in progress, or unwound */
};

enum event_note {
	NOTE_BLOCK_END,    /* the rest of the block is unused */
	NOTE_LATE,         /* sp is the position in the pool of an event that was interrupted */
	NOTE_JUMP,         /* the thread goes on as if it made a call at sp */
	NOTE_SWITCH,       /* likewise, with a struct event_switch */
	NOTE_NO_RETURN,    /* the frames at sp will not report their return */
	NOTE_FORK,         /* sp is a number that the child repeats as its block_header's ticket */
	NOTE_EXEC,         /* the payload is the path, and sp an exec_obstacle */
	NOTE_SIGNAL,       /* sp is the number of a signal that the user gave a meaning */
	NOTE_RENAME,       /* the payload is the thread's new name */
	NOTE_WAIT,         /* it waited for a block from now on, until the time in sp */
	NOTE_LOST,         /* sp events are missing from now on */
	NOTE_COUNTERS,     /* sp is a block of counters, plus the number of its page times 2^32 */
	NOTE_EXIT,         /* sp is the status with which the process exits */
	NOTE_LOCK,         /* see wire/lock.h */
	NOTE_CRASH_MEMORY, /* this and the next: see wire/crash.h */
	NOTE_CRASH,
	NOTE_LOOKUP, /* it begins to ask about an interpreted function, or with sp 0 is done */

	/* Events between these are a goroutine's. See libmcount/go/goroutines.h. */
	NOTE_GOROUTINE_RUNS,   /* sp is its id, or 0 for one that counts as a part of its thread */
	NOTE_GOROUTINE_PARKS,  /* sp is 1 if it was pre-empted */
	NOTE_GOROUTINE_ENDS,   /* sp is its id */
	NOTE_GOROUTINE_FRAMES, /* the payload is each struct event_frame, the innermost first */
};

/* Why libmcount is kept out of the program that an exec starts. */
enum exec_obstacle {
	EXEC_TRACEABLE,
	EXEC_SANDBOXED,
	EXEC_RUNTIME_UNREADABLE,
	EXEC_OTHER_CPU,
	EXEC_LITTLE_ADDRESS_SPACE,
	EXEC_NOT_WATCHED,
	EXEC_OBSTACLES
};

struct event_payload {
	uint32_t cells; /* of the whole event */
	uint32_t size;
	uint8_t bytes[];
};

struct event_switch {
	uint64_t saved_in, taken_from; /* addresses of contexts; the first may be 0 */
	uint64_t is_fresh;             /* the new one has not run yet */
};

struct event_frame {
	uint64_t pc, sp;
};

/* A goroutine's stack moves, so its sp counts from the stack's end, in 32 bits. */
static inline bool event_sp_is_of_goroutine(uint64_t sp)
{
	return sp <= UINT32_MAX;
}

static inline uint32_t event_word(enum event_kind kind, uint32_t id)
{
	return (uint32_t)kind << EVENT_KIND_SHIFT | id;
}

static inline enum event_kind event_kind_of(uint32_t word)
{
	return (word & EVENT_KIND_MASK) >> EVENT_KIND_SHIFT;
}

static inline uint32_t event_cells_for(size_t payload_size)
{
	return 1 + (uint32_t)(sizeof(struct event_payload) + payload_size + EVENT_SIZE - 1) /
			   EVENT_SIZE;
}

static inline uint64_t event_sp(const struct event *event)
{
	uint64_t with_time;

	__builtin_memcpy(&with_time, (const uint8_t *)event + EVENT_TIME_HIGH_AT,
			 sizeof(with_time));
	return with_time >> 16;
}

_Static_assert(sizeof(struct event) == EVENT_SIZE &&
		       offsetof(struct event, word) == EVENT_WORD_AT &&
		       EVENT_SIZE + offsetof(struct event_payload, size) == EVENT_PAYLOAD_SIZE_AT &&
		       EVENT_SIZE + sizeof(struct event_payload) == EVENT_PAYLOAD_BYTES_AT &&
		       EVENT_CALL << EVENT_KIND_SHIFT == EVENT_CALL_WORD &&
		       EVENT_RETURN << EVENT_KIND_SHIFT == EVENT_RETURN_WORD &&
		       (EVENT_TAIL_CALL << EVENT_KIND_SHIFT | EVENT_NO_SLOT) ==
			       EVENT_TAIL_CALL_WORD &&
		       EVENT_PENDING << EVENT_KIND_SHIFT == EVENT_PENDING_WORD,
	       "the assembly's view of an event");

#endif
