/*
 * nesting_run: the nesting of ordinary calls and returns, inline, for the fast path.
 *
 * The caller reserves room, moves the innermost frame with these functions, and commits it. They
 * give the same frames as nesting_event(), write no record, and refuse any event that needs more.
 */
#pragma once

#include "recorder/events/interpreted_frames.h"

/* Returns the innermost frame, with room for `room` more above it. */
static inline struct open_frame *nesting_reserve(struct nesting *nesting, size_t room)
{
	vec_reserve(&nesting->open.frames, nesting->open.frames.count + room);
	return &vec_last(&nesting->open.frames);
}

static inline void nesting_commit(struct nesting *nesting, const struct open_frame *top)
{
	nesting->open.frames.count = (size_t)(top + 1 - nesting->open.frames.items);
}

/* With one stack and no coroutine in sight, a call at any lower place is a callee. */
static inline bool nesting_has_one_stack(const struct nesting *nesting)
{
	return nesting->open.segments.count == 1 && !nesting->resumable->suspended_count;
}

/* Fills in top[1] for a call or a tail call. `word` has no EVENT_HAS_PAYLOAD. */
static inline bool nesting_try_call(const struct nesting *nesting, struct open_frame *top,
				    uint32_t word, uint64_t sp)
{
	uint32_t id = word & EVENT_ID_MASK, kind = word & ~(EVENT_ID_MASK | EVENT_CALLS_NOTHING);
	uint64_t distance = top->sp - sp - 1;

	if (likely(kind == EVENT_CALL_WORD)) {
		top[1] = (struct open_frame){ sp, EVENT_RETURN_WORD | id, CALL_REACH, 0, 0 };
		return likely(distance < top->reach) ||
		       (nesting_has_one_stack(nesting) &&
			(top->sp == SENTINEL_SP || (top->reach && distance < FAR_FROM_FRAMES - 1)));
	}
	if (event_is_interpreted(event_kind_of(word)))
		return interpreted_frames_try_call(top, word, sp, nesting_has_one_stack(nesting));
	top[1] = (struct open_frame){ sp, id, CALL_REACH, FRAME_SHARES_RETURN,
				      (uint8_t)(top->chain + 1) };
	return kind == EVENT_TAIL_CALL_WORD && sp == top->sp && top->chain < LONGEST_TAIL_CHAIN &&
	       !(top->flags & FRAME_RETURNS_UNSEEN);
}

/* Whether a return closes the innermost frame and no other. */
static inline bool nesting_returns_alone(const struct open_frame *top, uint32_t word, uint64_t sp)
{
	return word == top->return_word && sp == top->sp;
}

/* Whether it closes the innermost frame, which is a tail call, and then the frames beneath. */
static inline bool nesting_returns_from_chain(const struct open_frame *top, uint32_t word,
					      uint64_t sp)
{
	const struct open_frame *owner = top;

	while (owner->flags == FRAME_SHARES_RETURN)
		owner--;
	return owner != top && sp == top->sp && word == owner->return_word;
}
