#include "recorder/events/nesting.h"

#define FARTHEST_JUMP (64 << 20)
#define STACK_TOP_SLACK 256
#define NO_CEILING UINT64_MAX
#define MOST_SEGMENTS 16

static struct open_frame *top_frame(const struct nesting *nesting)
{
	return &vec_last(&nesting->open.frames);
}

static struct stack_segment *top_segment(const struct nesting *nesting)
{
	return &vec_last(&nesting->open.segments);
}

static bool top_is_empty(const struct nesting *nesting)
{
	return top_segment(nesting)->floor == nesting->open.frames.count;
}

static uint32_t id_of(const struct open_frame *frame)
{
	return frame->return_word & EVENT_ID_MASK;
}

static void open_frame(struct nesting *nesting, struct open_frame frame, enum frame_cause cause,
		       uint64_t time, const struct payload *payload)
{
	vec_push(&nesting->open.frames, frame);
	thread_output_frame(nesting->output, RECORD_ENTRY, id_of(&frame), cause, time, payload);
}

static void close_frame(struct nesting *nesting, enum frame_cause cause, uint64_t time,
			const struct payload *payload)
{
	uint32_t id = id_of(&nesting->open.frames.items[--nesting->open.frames.count]);

	thread_output_frame(nesting->output, RECORD_EXIT, id, cause, time, payload);
}

/* A Go function that is no longer timed has lost the hooks at its returns too. */
static bool returns_unseen(const struct nesting *nesting, const struct open_frame *frame)
{
	return (frame->flags & FRAME_RETURNS_UNSEEN) ||
	       (nesting->is_of_go &&
		nesting->output->pipeline->table.functions.items[id_of(frame)].untimed_as);
}

/* Closes the frames from `first` on, which lie in the top segment and have not returned. */
static void abandon(struct nesting *nesting, size_t first, bool suspends, uint64_t time)
{
	const struct stack_segment *segment = top_segment(nesting);
	const struct open_frame *frames = nesting->open.frames.items;
	size_t count = nesting->open.frames.count;
	bool may_return = suspends && first < count;

	for (size_t i = first; i < count && !may_return; i++)
		may_return = !(frames[i].flags & (FRAME_RETURNS_UNSEEN | FRAME_ANNOUNCED));
	if (may_return)
		resumable_frames_add(
			nesting->resumable,
			&(struct stack_piece){ .context = suspends ? segment->context : 0,
					       .ceiling = segment->ceiling,
					       .is_suspended = suspends },
			frames + first, count - first);
	while (nesting->open.frames.count > first) {
		bool is_unseen = returns_unseen(nesting, top_frame(nesting));

		close_frame(nesting,
			    suspends    ? FRAME_SUSPENDED
			    : is_unseen ? FRAME_ESTIMATED
					: FRAME_UNWOUND,
			    time, NULL);
	}
}

/* A sentinel has the highest sp of all, so this stays within the top segment. */
static void abandon_below(struct nesting *nesting, uint64_t sp, uint64_t time)
{
	size_t first = nesting->open.frames.count;

	while (nesting->open.frames.items[first - 1].sp < sp)
		first--;
	if (first < nesting->open.frames.count)
		abandon(nesting, first, false, time);
}

static void keep_segments(struct nesting *nesting, size_t count, uint64_t time)
{
	while (nesting->open.segments.count > count) {
		abandon(nesting, top_segment(nesting)->floor, top_segment(nesting)->lasts, time);
		nesting->open.frames.count--;
		nesting->open.segments.count--;
	}
	top_segment(nesting)->context = 0;
}

static void push_segment(struct nesting *nesting, struct stack_segment segment)
{
	vec_push(&nesting->open.frames, { .sp = SENTINEL_SP });
	segment.floor = nesting->open.frames.count;
	vec_push(&nesting->open.segments, segment);
}

static void begin_segment(struct nesting *nesting, struct stack_segment segment, uint64_t time)
{
	size_t count = nesting->open.segments.count;

	if (count == MOST_SEGMENTS ||
	    (count > 1 && top_is_empty(nesting) && !top_segment(nesting)->context)) {
		uint64_t context_beneath = top_segment(nesting)[-1].context;

		keep_segments(nesting, count - 1, time);
		top_segment(nesting)->context = context_beneath;
	}
	push_segment(nesting, segment);
}

static void begin_new_stack(struct nesting *nesting, uint64_t sp, uint64_t time)
{
	resumable_frames_forget_stack(nesting->resumable, sp);
	begin_segment(nesting,
		      (struct stack_segment){
			      .base = sp, .ceiling = sp + STACK_TOP_SLACK, .lasts = true },
		      time);
}

/* Frees the piece. False if it is NULL. */
static bool resume(struct nesting *nesting, struct stack_piece *piece, uint64_t time)
{
	if (!piece)
		return false;
	begin_segment(nesting,
		      (struct stack_segment){ .base = piece->frames[0].sp,
					      .ceiling = piece->ceiling,
					      .lasts = true },
		      time);
	for (size_t i = 0; i < piece->count; i++)
		open_frame(nesting, piece->frames[i], FRAME_RESUMED, time, NULL);
	free(piece);
	return true;
}

static size_t end_of_segment(const struct nesting *nesting, size_t index)
{
	return index + 1 < nesting->open.segments.count
		       ? nesting->open.segments.items[index + 1].floor - 1
		       : nesting->open.frames.count;
}

/* The first frame of a segment that lies below `sp`, or its end. */
static size_t first_below(const struct nesting *nesting, size_t index, uint64_t sp)
{
	const struct open_frame *frames = nesting->open.frames.items;
	size_t low = nesting->open.segments.items[index].floor;
	size_t high = end_of_segment(nesting, index);

	if (frames[high - 1].sp >= sp)
		return high;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (frames[middle].sp >= sp)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static uint64_t distance_to(const struct nesting *nesting, size_t index, uint64_t sp)
{
	const struct stack_segment *segment = &nesting->open.segments.items[index];
	const struct open_frame *frames = nesting->open.frames.items;
	size_t end = end_of_segment(nesting, index);

	if (sp > segment->ceiling)
		return UINT64_MAX;
	if (segment->floor == end)
		return index ? distance_between(segment->base, sp) : FAR_FROM_FRAMES - 1;

	size_t below = first_below(nesting, index, sp);

	if (below == end)
		return frames[end - 1].sp - sp;
	if (below == segment->floor)
		return sp - frames[below].sp;
	return MIN(MIN(frames[below - 1].sp - sp, sp - frames[below].sp), FAR_FROM_FRAMES - 1);
}

/* Puts the stack that holds `sp` on top. False if none is known. */
static bool settle(struct nesting *nesting, uint64_t sp, uint64_t time)
{
	size_t count = nesting->open.segments.count, nearest = 0;
	uint64_t least = FAR_FROM_FRAMES;

	if (count > 1 && top_is_empty(nesting) && !top_segment(nesting)->lasts)
		keep_segments(nesting, --count, time);
	for (size_t index = count; index--;) {
		uint64_t distance = distance_to(nesting, index, sp);

		if (distance < least) {
			least = distance;
			nearest = index;
		}
	}
	if (resume(nesting, resumable_frames_take_nearest(nesting->resumable, sp, least), time))
		return true;
	if (least < FAR_FROM_FRAMES)
		keep_segments(nesting, nearest + 1, time);
	return least < FAR_FROM_FRAMES;
}

static void settle_or_begin(struct nesting *nesting, uint64_t sp, uint64_t time)
{
	if (!settle(nesting, sp, time))
		begin_segment(nesting, (struct stack_segment){ .base = sp, .ceiling = NO_CEILING },
			      time);
}

static struct open_frame frame_for(uint32_t word, uint64_t sp)
{
	uint32_t id = word & EVENT_ID_MASK;

	if (!(word & EVENT_NO_SLOT))
		return (struct open_frame){ sp, event_word(EVENT_RETURN, id), CALL_REACH, 0, 0 };
	if (word & EVENT_CALLS_NOTHING)
		return (struct open_frame){ sp, id, 0, FRAME_RETURNS_UNSEEN | FRAME_BRIEF, 0 };
	return (struct open_frame){ sp, id, CALL_REACH, FRAME_RETURNS_UNSEEN, 0 };
}

static void close_brief(struct nesting *nesting, uint64_t time)
{
	if (top_frame(nesting)->flags & FRAME_BRIEF)
		close_frame(nesting, FRAME_ESTIMATED, time, NULL);
}

/* Such a call is a callee, also where an outer frame lies on the same stack. */
static bool crosses_stacks_of_go(struct nesting *nesting, uint64_t sp, uint64_t time)
{
	if (nesting->open.segments.count > 1 && top_is_empty(nesting))
		keep_segments(nesting, nesting->open.segments.count - 1, time);
	return !top_is_empty(nesting) &&
	       event_sp_is_of_goroutine(sp) != event_sp_is_of_goroutine(top_frame(nesting)->sp);
}

static void enter_stack(struct nesting *nesting, enum event_kind kind, uint64_t sp, uint64_t time)
{
	if (kind == EVENT_FIRST_CALL) {
		begin_new_stack(nesting, sp, time);
		return;
	}
	close_brief(nesting, time);
	if (top_frame(nesting)->sp - sp - 1 < top_frame(nesting)->reach)
		return;
	if (nesting->is_of_go && crosses_stacks_of_go(nesting, sp, time))
		begin_segment(nesting, (struct stack_segment){ .base = sp, .ceiling = NO_CEILING },
			      time);
	else if (kind != EVENT_HANDLER_CALL)
		settle_or_begin(nesting, sp, time);
	else if (top_frame(nesting)->sp - sp > FAR_FROM_FRAMES)
		begin_segment(nesting, (struct stack_segment){ .base = sp, .ceiling = sp }, time);
	abandon_below(nesting, sp + 1, time);
}

static void on_tail_call(struct nesting *nesting, uint32_t word, uint64_t sp, uint64_t time,
			 const struct payload *payload)
{
	struct open_frame frame = frame_for(word & ~EVENT_CALLS_NOTHING, sp);

	if (top_frame(nesting)->sp != sp) {
		settle_or_begin(nesting, sp, time);
		abandon_below(nesting, sp, time);
	}

	const struct open_frame *caller = top_frame(nesting);

	if (caller->sp == sp && caller->chain >= LONGEST_TAIL_CHAIN &&
	    (caller->flags & (FRAME_SHARES_RETURN | FRAME_RETURNS_UNSEEN))) {
		close_frame(nesting, FRAME_NORMAL, time, NULL);
		caller--;
	}
	if (caller->sp == sp) {
		frame.chain = (uint8_t)MIN(caller->chain + 1, LONGEST_TAIL_CHAIN);
		if (frame.flags && !(caller->flags & FRAME_RETURNS_UNSEEN))
			frame.flags = FRAME_SHARES_RETURN;
	}
	open_frame(nesting, frame, FRAME_NORMAL, time, payload);
}

/* A return has id 0 if its slot was not made for the present plan. */
static bool is_closed_by(const struct open_frame *frame, uint32_t word)
{
	if (frame->flags & FRAME_ADOPTED)
		return true;
	return frame->return_word == word ||
	       (!(word & EVENT_ID_MASK) && event_kind_of(frame->return_word) == EVENT_RETURN);
}

/* The place of the frame that this return closes, or 0. */
static size_t find_returning(const struct nesting *nesting, size_t index, uint32_t word,
			     uint64_t sp)
{
	const struct open_frame *frames = nesting->open.frames.items;

	for (size_t place = first_below(nesting, index, sp); frames[--place].sp == sp;)
		if (is_closed_by(&frames[place], word))
			return place;
	return 0;
}

static size_t reach_returning(struct nesting *nesting, uint32_t word, uint64_t sp, uint64_t time)
{
	for (size_t index = nesting->open.segments.count; index--;) {
		size_t place = find_returning(nesting, index, word, sp);

		if (place) {
			keep_segments(nesting, index + 1, time);
			return place;
		}
	}
	nesting->catch_up(nesting, time);
	if (resume(nesting, resumable_frames_take_by_return(nesting->resumable, sp, word), time))
		return find_returning(nesting, nesting->open.segments.count - 1, word, sp);

	/* Its call came before this thread's trace, or has been forgotten. */
	settle_or_begin(nesting, sp, time);

	size_t place = find_returning(nesting, nesting->open.segments.count - 1, word, sp);

	if (place)
		return place;
	abandon_below(nesting, sp + 1, time);
	if (!(word & EVENT_ID_MASK))
		return 0;
	open_frame(nesting, frame_for(word, sp), FRAME_INHERITED, time, NULL);
	return nesting->open.frames.count - 1;
}

static void on_return(struct nesting *nesting, uint32_t word, uint64_t sp, uint64_t time,
		      const struct payload *payload)
{
	size_t place = reach_returning(nesting, word, sp, time);

	if (!place)
		return;
	abandon_below(nesting, sp, time);
	while (nesting->open.frames.count > place + 1)
		close_frame(nesting, FRAME_NORMAL, time, NULL);
	close_frame(nesting, FRAME_NORMAL, time, payload);
}

/* The hook may be tail-called, so its sp says little. */
static void on_announced_return(struct nesting *nesting, uint32_t id, uint64_t sp, uint64_t time)
{
	const struct open_frame *top = top_frame(nesting);

	if (top->return_word != id || !(top->flags & FRAME_ANNOUNCED))
		settle(nesting, sp, time);
	for (size_t place = nesting->open.frames.count; place-- > top_segment(nesting)->floor;) {
		const struct open_frame *frame = &nesting->open.frames.items[place];

		if (frame->return_word == id && (frame->flags & FRAME_ANNOUNCED)) {
			abandon(nesting, place + 1, false, time);
			return close_frame(nesting, FRAME_NORMAL, time, NULL);
		}
	}
}

void nesting_event(struct nesting *nesting, uint32_t word, uint64_t sp, uint64_t time,
		   const struct payload *payload)
{
	enum event_kind kind = event_kind_of(word);
	uint32_t id = word & EVENT_ID_MASK;

	switch (kind) {
	case EVENT_RETURN:
		return on_return(nesting, event_word(kind, id), sp, time, payload);
	case EVENT_TAIL_CALL:
		return on_tail_call(nesting, word, sp, time, payload);
	case EVENT_INLINE_RETURN:
		return on_announced_return(nesting, id, sp, time);
	case EVENT_INLINE_CALL:
		enter_stack(nesting, kind, sp, time);
		return open_frame(nesting,
				  (struct open_frame){ sp + 1, id, CALL_REACH, FRAME_ANNOUNCED, 0 },
				  FRAME_NORMAL, time, NULL);
	default:
		enter_stack(nesting, kind, sp, time);
		return open_frame(nesting, frame_for(word, sp), FRAME_NORMAL, time, payload);
	}
}

void nesting_jump(struct nesting *nesting, uint64_t sp, uint64_t time)
{
	const struct open_frames *open = &nesting->open;

	if (nesting->resumable->suspended_count)
		nesting->catch_up(nesting, time);
	if (!settle(nesting, sp, time)) {
		if (end_of_segment(nesting, 0) == 1 ||
		    sp - open->frames.items[1].sp > FARTHEST_JUMP)
			return;
		keep_segments(nesting, 1, time);
	}
	abandon_below(nesting, sp + 1, time);
}

static bool switch_to_saved(struct nesting *nesting, uint64_t context, uint64_t sp, uint64_t time)
{
	for (size_t index = nesting->open.segments.count; index--;) {
		if (nesting->open.segments.items[index].context == context &&
		    distance_to(nesting, index, sp) < FAR_FROM_FRAMES) {
			keep_segments(nesting, index + 1, time);
			return true;
		}
	}
	nesting->catch_up(nesting, time);

	struct stack_piece *piece = resumable_frames_take_by_context(nesting->resumable, context);

	if (piece && distance_between(piece->key_sp, sp) >= FAR_FROM_FRAMES)
		free(take_pointer(piece));
	return resume(nesting, piece, time);
}

void nesting_switch(struct nesting *nesting, const struct event_switch *details, uint64_t sp,
		    uint64_t time)
{
	if (details->saved_in) {
		top_segment(nesting)->context = details->saved_in;
		top_segment(nesting)->lasts = true;
	}
	if (details->is_fresh)
		return begin_new_stack(nesting, sp, time);
	if (!details->taken_from || !switch_to_saved(nesting, details->taken_from, sp, time))
		if (!settle(nesting, sp, time))
			return begin_segment(nesting,
					     (struct stack_segment){ .base = sp,
								     .ceiling = NO_CEILING,
								     .lasts = true },
					     time);

	/* A function that tail-called the switch has its return still to come. */
	abandon_below(nesting, sp, time);
	while (top_frame(nesting)->sp == sp && (top_frame(nesting)->flags & FRAME_RETURNS_UNSEEN))
		close_frame(nesting, FRAME_ESTIMATED, time, NULL);
}

void nesting_unwind_all(struct nesting *nesting, uint64_t time)
{
	keep_segments(nesting, 1, time);
	abandon(nesting, top_segment(nesting)->floor, false, time);
}

void nesting_lose_return(struct nesting *nesting, uint64_t sp)
{
	size_t place = first_below(nesting, nesting->open.segments.count - 1, sp);

	for (struct open_frame *frame = &nesting->open.frames.items[place - 1]; frame->sp == sp;
	     frame--) {
		frame->flags = FRAME_RETURNS_UNSEEN;
		frame->return_word = id_of(frame);
	}
}

void nesting_lose_events(struct nesting *nesting, uint64_t time)
{
	keep_segments(nesting, 1, time);
	abandon(nesting, top_segment(nesting)->floor, true, time);
}

void nesting_adopt(struct nesting *nesting, uint32_t id, uint64_t sp, bool has_slot, uint64_t time)
{
	struct open_frame frame = frame_for(id | (has_slot ? 0 : EVENT_NO_SLOT), sp);

	frame.flags |= has_slot ? FRAME_ADOPTED : 0;
	open_frame(nesting, frame, FRAME_ATTACHED, time, NULL);
}

void nesting_start(struct nesting *nesting)
{
	push_segment(nesting, (struct stack_segment){ .ceiling = NO_CEILING, .lasts = true });
}

void nesting_end(struct nesting *nesting, uint64_t time, bool closes_unseen)
{
	close_brief(nesting, time);
	while (closes_unseen && (top_frame(nesting)->flags & FRAME_RETURNS_UNSEEN))
		close_frame(nesting, FRAME_ESTIMATED, time, NULL);
	open_frames_free(&nesting->open);
}

void open_frames_copy(struct open_frames *to, const struct open_frames *from)
{
	*to = (struct open_frames){};
	vec_for_each(frame, &from->frames)
		vec_push(&to->frames, *frame);
	vec_for_each(segment, &from->segments)
		vec_push(&to->segments, *segment);
}

void open_frames_free(struct open_frames *open)
{
	vec_free(&open->frames);
	vec_free(&open->segments);
}

void nesting_reopen_all(struct nesting *nesting, enum frame_cause cause, uint64_t time)
{
	vec_for_each(frame, &nesting->open.frames)
		if (frame->sp != SENTINEL_SP)
			thread_output_frame(nesting->output, RECORD_ENTRY, id_of(frame), cause,
					    time, NULL);
}

void nesting_suspend_all(struct nesting *nesting, uint64_t time)
{
	for (size_t i = nesting->open.frames.count; i-- > 0;)
		if (nesting->open.frames.items[i].sp != SENTINEL_SP)
			thread_output_frame(nesting->output, RECORD_EXIT,
					    id_of(&nesting->open.frames.items[i]), FRAME_SUSPENDED,
					    time, NULL);
}

void nesting_inherit(struct nesting *nesting, struct open_frames *open, uint64_t time)
{
	open_frames_free(&nesting->open);
	nesting->open = *open;
	*open = (struct open_frames){};
	nesting_reopen_all(nesting, FRAME_INHERITED, time);
}
