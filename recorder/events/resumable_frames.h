/*
 * resumable_frames: a process's frames that were closed without a return, and may yet run again.
 *
 * They may be a coroutine's, which any thread can resume. Most are not, so the oldest are
 * forgotten. A forgotten frame that returns after all costs only its place in the tree.
 */
#pragma once

#include "utils/map.h"

enum frame_flags {
	FRAME_RETURNS_UNSEEN = 1 << 0,
	FRAME_SHARES_RETURN = 1 << 1, /* with the frame beneath it: a tail call */
	FRAME_ANNOUNCED = 1 << 2,     /* its sp is one above that of the calls which it makes */
	FRAME_BRIEF = 1 << 3,         /* it is over by the time of the next call */
	FRAME_ADOPTED = 1 << 4,       /* found open on attaching: its return may carry any id */
	FRAME_INTERPRETED = 1 << 7,   /* see interpreted_frames.h */
};

struct open_frame {
	uint64_t sp;          /* where its return address lies */
	uint32_t return_word; /* of the event that closes it alone; else just its id */
	uint16_t reach;       /* a call this near below is surely its callee */
	uint8_t flags;
	uint8_t chain; /* tail calls since the frame that owns the return */
};

/* Frames of one stack, the outermost first. */
struct stack_piece {
	struct stack_piece *next_in_bucket, *older, *newer;
	uint64_t key_sp;   /* of the frame that would return first */
	uint32_t key_word; /* and of its return */
	uint64_t context;  /* the ucontext_t in which it was saved, or 0 */
	uint64_t ceiling;
	bool is_suspended; /* known to be a stack of its own */
	size_t count;
	struct open_frame frames[];
};

struct resumable_frames {
	struct map buckets, contexts;
	struct stack_piece *oldest, *newest;
	size_t frame_count, suspended_count;
};

/* `like` gives the context, the ceiling and is_suspended. */
void resumable_frames_add(struct resumable_frames *resumable, const struct stack_piece *like,
			  const struct open_frame *frames, size_t count);

/* These hand a piece over for the caller to free, or give NULL. */
struct stack_piece *resumable_frames_take_by_return(struct resumable_frames *resumable, uint64_t sp,
						    uint32_t word);
struct stack_piece *resumable_frames_take_by_context(struct resumable_frames *resumable,
						     uint64_t context);

/* A suspended one without a context, whose innermost frame is less than `within` from `sp`. */
struct stack_piece *resumable_frames_take_nearest(struct resumable_frames *resumable, uint64_t sp,
						  uint64_t within);

/* A new stack begins at `sp`, so whatever began there is gone. */
void resumable_frames_forget_stack(struct resumable_frames *resumable, uint64_t sp);

void resumable_frames_free(struct resumable_frames *resumable);

static inline uint64_t distance_between(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b);
}
