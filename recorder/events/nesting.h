/*
 * nesting: works out, from the stack pointer of each event, which frames a thread has open.
 *
 * A call at or above a frame means that the frame is gone. The frames are kept in segments, one
 * for each stack: a coroutine's lie on top of those of whoever resumed it. Where there is no word
 * of a switch, the stack is guessed from the nearest frame. A wrong guess is put right by the next
 * return, and never adds or drops a call.
 */
#pragma once

#include "recorder/events/resumable_frames.h"
#include "recorder/events/thread_output.h"

struct stack_segment {
	size_t floor;     /* its first frame. A sentinel frame precedes each segment */
	uint64_t base;    /* where the stack was when the segment began */
	uint64_t ceiling; /* nothing above this is on its stack */
	uint64_t context; /* the ucontext_t in which it is saved, or 0 */
	bool lasts;       /* known to be a stack of its own, so it may be resumed */
};

struct open_frames {
	VEC(struct open_frame) frames;
	VEC(struct stack_segment) segments;
};

struct nesting {
	struct open_frames open;
	struct thread_output *output;
	struct resumable_frames *resumable;

	/* Brings the other threads up to `time`, for they may have saved what runs here next. */
	void (*catch_up)(struct nesting *nesting, uint64_t time);

	/* Its calls go to and fro between a goroutine's stack and its thread's. */
	bool is_of_go;
};

#define SENTINEL_SP UINT64_MAX
#define CALL_REACH 2048
#define FAR_FROM_FRAMES (1 << 20) /* from there on, it is another stack */
#define LONGEST_TAIL_CHAIN 32

void nesting_start(struct nesting *nesting);

static inline bool nesting_is_empty(const struct nesting *nesting)
{
	return nesting->open.frames.count == nesting->open.segments.count;
}

/* With `closes_unseen`, frames whose return cannot be seen are taken to have returned. */
void nesting_end(struct nesting *nesting, uint64_t time, bool closes_unseen);

/* Any event with a function's id, which must be known, or 0 for a return. `payload` may be NULL. */
void nesting_event(struct nesting *nesting, uint32_t word, uint64_t sp, uint64_t time,
		   const struct payload *payload);

void nesting_jump(struct nesting *nesting, uint64_t sp, uint64_t time);
void nesting_switch(struct nesting *nesting, const struct event_switch *details, uint64_t sp,
		    uint64_t time);
/* The frames are left for good. */
void nesting_unwind_all(struct nesting *nesting, uint64_t time);

void nesting_lose_return(struct nesting *nesting, uint64_t sp);

/* Events are missing from now on. The frames are suspended, so that none is charged with the gap.
 */
void nesting_lose_events(struct nesting *nesting, uint64_t time);

/* Opens a frame that the thread was in when the recorder attached. */
void nesting_adopt(struct nesting *nesting, uint32_t id, uint64_t sp, bool has_slot, uint64_t time);

/* These tell the output that every open frame closes, or opens, and leave the frames as they are.
 */
void nesting_suspend_all(struct nesting *nesting, uint64_t time);
void nesting_reopen_all(struct nesting *nesting, enum frame_cause cause, uint64_t time);

void open_frames_copy(struct open_frames *to, const struct open_frames *from);
void open_frames_free(struct open_frames *open);

/* For a thread that has had no event yet. Takes `open` over. */
void nesting_inherit(struct nesting *nesting, struct open_frames *open, uint64_t time);
