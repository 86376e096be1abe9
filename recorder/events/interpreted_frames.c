#include "recorder/events/interpreted_frames.h"

/* The functions by which an interpreter reports lie no further below its loop than this. */
#define REPORTING_DEPTH 1024

struct frame_list {
	struct open_frame *items;
	size_t count, capacity;
};

static struct open_frame *top_of(const struct nesting *nesting)
{
	return &vec_last(&nesting->open.frames);
}

static bool is_interpreted(const struct open_frame *frame)
{
	return frame->flags & FRAME_INTERPRETED;
}

static void push(struct nesting *nesting, struct open_frame frame, enum frame_cause cause,
		 uint64_t time, const struct payload *payload)
{
	frame.sp = MIN(frame.sp, top_of(nesting)->sp);
	vec_push(&nesting->open.frames, frame);
	thread_output_frame(nesting->output, RECORD_ENTRY, frame.return_word & EVENT_ID_MASK, cause,
			    time, payload);
}

static struct open_frame pop(struct nesting *nesting, enum frame_cause cause, uint64_t time,
			     const struct payload *payload)
{
	struct open_frame frame = nesting->open.frames.items[--nesting->open.frames.count];

	thread_output_frame(nesting->output, RECORD_EXIT, frame.return_word & EVENT_ID_MASK, cause,
			    time, payload);
	return frame;
}

static enum frame_cause cause_of_leaving(const struct open_frame *frame)
{
	return frame->flags & FRAME_RETURNS_UNSEEN ? FRAME_ESTIMATED : FRAME_UNWOUND;
}

/* The innermost frames, as far as they are interpreted, are still running at `sp` or above. */
static void raise_to(struct nesting *nesting, uint64_t sp)
{
	struct open_frame *outer = top_of(nesting);

	while (is_interpreted(outer) && outer->sp < sp)
		outer--;
	for (struct open_frame *frame = top_of(nesting); frame > outer; frame--)
		frame->sp = MIN(sp, outer->sp);
}

static void close_unseen(struct nesting *nesting, uint64_t sp, uint64_t time)
{
	const struct open_frame *top = top_of(nesting);

	for (; (top->flags & FRAME_BRIEF) || ((top->flags & FRAME_RETURNS_UNSEEN) && top->sp < sp);
	     top--)
		pop(nesting, FRAME_ESTIMATED, time, NULL);
}

static bool is_being_reported(const struct nesting *nesting, uint64_t sp)
{
	const struct open_frame *top = top_of(nesting);

	return !is_interpreted(top) && top->sp < sp && sp - top->sp < REPORTING_DEPTH;
}

static void take_call(struct nesting *nesting, uint32_t word, uint64_t sp, uint64_t time,
		      const struct payload *payload)
{
	raise_to(nesting, sp);
	push(nesting, interpreted_frame(word & EVENT_ID_MASK, sp),
	     word & INTERPRETED_SWITCHES   ? FRAME_RESUMED
	     : word & INTERPRETED_ABRUPTLY ? FRAME_ATTACHED
					   : FRAME_NORMAL,
	     time, payload);
}

/* Its frame may be missing after a loss of events. */
static void take_return(struct nesting *nesting, uint32_t word, uint64_t time,
			const struct payload *payload)
{
	const uint32_t wanted = event_word(EVENT_INTERPRETED_RETURN, word & EVENT_ID_MASK);
	const struct open_frame *frame = top_of(nesting);
	bool suspends = word & INTERPRETED_SWITCHES;

	while (frame->sp != SENTINEL_SP && frame->return_word != wanted)
		frame--;
	if (frame->sp == SENTINEL_SP)
		return;
	while (top_of(nesting) > frame)
		pop(nesting, suspends ? FRAME_SUSPENDED : cause_of_leaving(top_of(nesting)), time,
		    NULL);
	pop(nesting,
	    suspends                      ? FRAME_SUSPENDED
	    : word & INTERPRETED_ABRUPTLY ? FRAME_UNWOUND
					  : FRAME_NORMAL,
	    time, payload);
}

static void apply(struct nesting *nesting, uint32_t word, uint64_t sp, uint64_t time,
		  const struct payload *payload)
{
	if (event_kind_of(word) == EVENT_INTERPRETED_CALL)
		take_call(nesting, word, sp, time, payload);
	else
		take_return(nesting, word, time, payload);
}

static void release(struct nesting *nesting, struct held_event *held, uint64_t time)
{
	const struct payload payload = { held->payload.items, held->payload.count, held->sp };
	uint32_t word = held->word;

	held->word = 0;
	apply(nesting, word, held->sp, time, held->has_payload ? &payload : NULL);
}

static void take_interpreted(struct nesting *nesting, struct held_event *held, uint32_t word,
			     uint64_t sp, uint64_t time, const struct payload *payload)
{
	if (held->word)
		release(nesting, held, time);

	/* Native code may have left a stack of its own on top, such as that of a signal handler. */
	if (nesting->open.segments.count > 1 &&
	    distance_between(top_of(nesting)->sp, sp) >= FAR_FROM_FRAMES)
		nesting_jump(nesting, sp - REPORTING_DEPTH, time);
	close_unseen(nesting, sp, time);
	if (!is_being_reported(nesting, sp))
		return apply(nesting, word, sp, time, payload);
	*held = (struct held_event){ word, sp, payload != NULL, held->payload };
	held->payload.count = 0;
	if (payload)
		bytes_add(&held->payload, payload->data, payload->size);
}

/* If the native frame at `sp` has interpreted ones inside it, those outlive it. */
static void lift_out_of(struct nesting *nesting, uint64_t sp, uint64_t time,
			struct frame_list *lifted)
{
	const struct open_frame *frame = top_of(nesting), *outermost = NULL;

	for (; frame->sp < sp || (frame->sp == sp && is_interpreted(frame)); frame--)
		outermost = is_interpreted(frame) ? frame : outermost;
	while (frame->sp == sp && outermost && top_of(nesting) >= outermost) {
		if (is_interpreted(top_of(nesting)))
			vec_push(lifted, pop(nesting, FRAME_SUSPENDED, time, NULL));
		else
			pop(nesting, cause_of_leaving(top_of(nesting)), time, NULL);
	}
}

void interpreted_frames_take(struct nesting *nesting, struct held_event *held, uint32_t word,
			     uint64_t sp, uint64_t time, const struct payload *payload)
{
	enum event_kind kind = event_kind_of(word);
	auto_vec struct frame_list lifted = {};

	if (event_is_interpreted(kind))
		return take_interpreted(nesting, held, word, sp, time, payload);
	if (kind == EVENT_RETURN)
		lift_out_of(nesting, sp, time, &lifted);
	else if (kind == EVENT_CALL &&
		 (!top_of(nesting)->sp || sp - top_of(nesting)->sp < FAR_FROM_FRAMES))
		raise_to(nesting, sp + 1);
	nesting_event(nesting, word, sp, time, payload);
	while (lifted.count)
		push(nesting, lifted.items[--lifted.count], FRAME_RESUMED, time, NULL);
	if (held->word && !is_being_reported(nesting, held->sp))
		release(nesting, held, time);
}

void interpreted_frames_adopt(struct nesting *nesting, const struct open_frame *frames,
			      size_t count, uint64_t time)
{
	auto_vec struct frame_list natives = {};
	uint64_t outermost = frames[0].sp ?: SENTINEL_SP;

	while (top_of(nesting)->sp < outermost)
		vec_push(&natives, pop(nesting, FRAME_SUSPENDED, time, NULL));
	for (size_t i = 0; i < count || natives.count;) {
		uint64_t inside = natives.count ? vec_last(&natives).sp + 1 : 0;

		if (i < count && (!frames[i].sp || frames[i].sp >= inside)) {
			push(nesting, frames[i++], FRAME_ATTACHED, time, NULL);
			raise_to(nesting, inside);
		} else {
			push(nesting, natives.items[--natives.count], FRAME_RESUMED, time, NULL);
		}
	}
}

void interpreted_frames_suspend(struct nesting *nesting, uint64_t time)
{
	auto_vec struct frame_list natives = {};
	const struct open_frame *outermost = NULL;

	for (const struct open_frame *frame = top_of(nesting); frame->sp != SENTINEL_SP; frame--)
		outermost = is_interpreted(frame) ? frame : outermost;
	while (outermost && top_of(nesting) >= outermost) {
		struct open_frame frame = pop(nesting, FRAME_SUSPENDED, time, NULL);

		if (!is_interpreted(&frame))
			vec_push(&natives, frame);
	}
	while (natives.count)
		push(nesting, natives.items[--natives.count], FRAME_RESUMED, time, NULL);
}
