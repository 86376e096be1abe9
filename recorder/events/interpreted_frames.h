/*
 * interpreted_frames: nests an interpreter's own functions among a thread's native ones.
 *
 * Their events say how they open and close, and only those events close them. Their sp lies within
 * the interpreter's loop, is shared by many, and is corrected when a native call shows it wrong.
 *
 * The interpreter reports from within native functions of its own, which may be traced too. An
 * event is then held back until those have returned.
 */
#pragma once

#include "recorder/events/nesting.h"

/* Zero holds nothing. */
struct held_event {
	uint32_t word;
	uint64_t sp;
	bool has_payload;
	struct bytes payload;
};

static inline bool event_is_interpreted(enum event_kind kind)
{
	return kind >= EVENT_INTERPRETED_CALL;
}

/* Stands in for nesting_event(), for events of both kinds, once there are interpreted functions. */
void interpreted_frames_take(struct nesting *nesting, struct held_event *held, uint32_t word,
			     uint64_t sp, uint64_t time, const struct payload *payload);

/* Opens the frames that were in progress at an attach, each around the native ones below it. */
void interpreted_frames_adopt(struct nesting *nesting, const struct open_frame *frames,
			      size_t count, uint64_t time);

/* Closes the interpreted frames of the present stack. The native ones go on. */
void interpreted_frames_suspend(struct nesting *nesting, uint64_t time);

static inline struct open_frame interpreted_frame(uint32_t id, uint64_t sp)
{
	return (struct open_frame){ sp, event_word(EVENT_INTERPRETED_RETURN, id), CALL_REACH,
				    FRAME_INTERPRETED, 0 };
}

/* These two are for the fast path, like those of nesting_run.h. The first fills in top[1]. */
static inline bool interpreted_frames_try_call(struct open_frame *top, uint32_t word, uint64_t sp,
					       bool has_one_stack)
{
	top[1] = interpreted_frame(word & EVENT_ID_MASK, sp);
	return (word & ~EVENT_ID_MASK) == event_word(EVENT_INTERPRETED_CALL, 0) && sp <= top->sp &&
	       !(top->flags & FRAME_BRIEF) && (has_one_stack || top->sp - sp < FAR_FROM_FRAMES);
}

static inline bool interpreted_frames_returns(const struct open_frame *top, uint32_t word)
{
	return word == top->return_word && (top->flags & FRAME_INTERPRETED);
}
