#include "cmds/record/sprint.h"

#define LONGEST_LEG 256    /* events, for each of which a stack must have room */
#define PREFETCH_CELLS 256 /* the writer's core may be far away */
#define HIGHEST_SHORT_ID (UINT16_MAX - STORE_TOKEN_FIRST_CALL)
#define CALL_WORD ((uint32_t)EVENT_CALL << EVENT_KIND_SHIFT)
#define RETURN_WORD ((uint32_t)EVENT_RETURN << EVENT_KIND_SHIFT)
#define TAIL_CALL_WORD ((uint32_t)EVENT_TAIL_CALL << EVENT_KIND_SHIFT | EVENT_NO_SLOT)

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum outlet_kind {
	TO_FILTER,
	TO_CHUNK,
	TO_CHUNK_UNTIMED, /* all of the leg has one time */
};

/* Where records go: to the columns of a chunk, or to the filter's batch. A copy, for registers. */
struct outlet {
	size_t count;
	uint16_t *tokens;
	uint8_t *deltas;
	struct task_writer_frame *top, *lowest; /* one past the innermost */
	uint64_t longest;
	struct bytes *long_times;
	struct record *records;
};

ALWAYS_INLINE void put_token(struct outlet *outlet, enum outlet_kind kind, uint32_t token,
			     uint64_t delta)
{
	if (kind == TO_CHUNK && unlikely(delta >= STORE_LONG_DELTA)) {
		bytes_add_varint(outlet->long_times, delta);
		delta = STORE_LONG_DELTA;
	}
	outlet->tokens[outlet->count] = (uint16_t)token;
	outlet->deltas[outlet->count++] = (uint8_t)delta;
}

ALWAYS_INLINE void put_call(struct outlet *outlet, enum outlet_kind kind, uint32_t function,
			    uint64_t time, uint64_t delta)
{
	if (kind == TO_FILTER) {
		outlet->records[outlet->count++] =
			(struct record){ time, function, .kind = RECORD_ENTRY };
		return;
	}
	*outlet->top++ = (struct task_writer_frame){ time, function, FRAME_NORMAL };
	put_token(outlet, kind, STORE_TOKEN_FIRST_CALL + function, delta);
}

ALWAYS_INLINE void put_return(struct outlet *outlet, enum outlet_kind kind,
			      const uint32_t *function, uint64_t time, uint64_t delta)
{
	if (kind == TO_FILTER) {
		outlet->records[outlet->count++] =
			(struct record){ time, *function, .kind = RECORD_EXIT };
		return;
	}

	uint64_t duration = time - (--outlet->top)->entry_time;

	/* Branches, which are rarely taken, keep these out of the registers. */
	if (unlikely(duration > outlet->longest))
		*(volatile uint64_t *)&outlet->longest = duration;
	if (unlikely(outlet->top < outlet->lowest))
		*(struct task_writer_frame *volatile *)&outlet->lowest = outlet->top;
	put_token(outlet, kind, STORE_TOKEN_RETURN, delta);
}

/* With one stack and no coroutine in sight, a call at any lower place is a callee. */
static __attribute__((noinline)) bool is_far_callee(const struct nesting *nesting,
						    const struct open_frame *top, uint64_t sp)
{
	return nesting->open.segments.count == 1 && !nesting->parked->suspended_count &&
	       (top->sp == UINT64_MAX || (top->reach && top->sp - sp - 1 < FAR_FROM_FRAMES - 1));
}

ALWAYS_INLINE const struct open_frame *owner_of(const struct open_frame *frame)
{
	while (frame->flags == FRAME_SHARES_RETURN)
		frame--;
	return frame;
}

/* Makes up to `room` records. False if it has met an event that is not for it. */
ALWAYS_INLINE bool run_leg(struct sprint *sprint, struct nesting *nesting,
			   const struct timebase *timebase, struct outlet *outlet, size_t room,
			   enum outlet_kind outlet_kind)
{
	const struct ledger *ledger = nesting->feed->ledger;
	const uint32_t *const stored_ids = ledger->stored_ids.items;
	const size_t id_count = ledger->stored_ids.count;
	const struct timebase line = *timebase;
	const struct event *event = sprint->next;
	const struct event *end = event + MIN(room, (size_t)(sprint->end - event));
	struct open_frame *top = &vec_last(&nesting->open.frames);
	const uint64_t until = sprint->until;
	uint64_t last_time = sprint->last_time;

	while (event < end) {
		uint32_t word = shared_load(&event->word), id = word & EVENT_ID_MASK;
		uint64_t sp = event_sp(event), time = timebase_ns(&line, event->time_and_sp);
		uint32_t kind = word & ~(EVENT_ID_MASK | EVENT_CALLS_NOTHING);

		__builtin_prefetch(event + PREFETCH_CELLS, 1);
		if (outlet_kind == TO_CHUNK_UNTIMED || unlikely(time < last_time))
			time = last_time;
		if (outlet_kind != TO_CHUNK_UNTIMED && unlikely(time > until))
			break;
		if (kind == RETURN_WORD) {
			if (unlikely(sp != top->sp))
				break;
			if (likely(word == top->return_word))
				event++;
			else if (top->flags == FRAME_SHARES_RETURN &&
				 word == owner_of(top)->return_word)
				end--; /* the same event closes the frame beneath */
			else
				break;
			put_return(outlet, outlet_kind,
				   &stored_ids[top->return_word & EVENT_ID_MASK], time,
				   time - last_time);
			top--;
		} else {
			struct open_frame frame = { sp, RETURN_WORD | id, CALL_REACH, 0, 0 };

			if (unlikely(id >= id_count || stored_ids[id] > HIGHEST_SHORT_ID))
				break;
			if (likely(kind == CALL_WORD)) {
				if (unlikely(top->sp - sp - 1 >= top->reach) &&
				    !is_far_callee(nesting, top, sp))
					break;
			} else if (kind == TAIL_CALL_WORD && sp == top->sp &&
				   top->chain < LONGEST_TAIL_CHAIN &&
				   !(top->flags & FRAME_RETURNS_UNSEEN)) {
				frame = (struct open_frame){ sp, id, CALL_REACH,
							     FRAME_SHARES_RETURN,
							     (uint8_t)(top->chain + 1) };
			} else {
				break;
			}
			*++top = frame;
			event++;
			put_call(outlet, outlet_kind, stored_ids[id], time, time - last_time);
		}
		last_time = time;
	}
	nesting->open.frames.count = (size_t)(top + 1 - nesting->open.frames.items);
	sprint->next = event;
	sprint->last_time = last_time;
	return event >= end;
}

static bool run_to_writer(struct sprint *sprint, struct nesting *nesting,
			  const struct timebase *timebase)
{
	struct task_writer *writer = &nesting->feed->writer;
	struct store_calls_index *index = &writer->index;
	size_t room = MIN(writer->room - index->records, LONGEST_LEG), depth = writer->stack.count;

	/* A chunk begins, and its room grows, by way of an ordinary record. */
	if (!index->records || !room || index->last_time != sprint->last_time)
		return false;
	vec_reserve(&writer->stack, depth + room);

	struct outlet outlet = {
		.tokens = writer->tokens + writer->token_count,
		.deltas = writer->times + index->records,
		.top = writer->stack.items + depth,
		.lowest = writer->stack.items + index->min_depth,
		.longest = index->longest,
		.long_times = &writer->long_times,
	};
	bool goes_on = timebase->is_untimed && sprint->last_time == timebase->anchor.ns
			       ? run_leg(sprint, nesting, timebase, &outlet, room, TO_CHUNK_UNTIMED)
			       : run_leg(sprint, nesting, timebase, &outlet, room, TO_CHUNK);
	size_t records = outlet.count;

	writer->stack.count = (size_t)(outlet.top - writer->stack.items);
	writer->token_count += records;
	index->records += (uint32_t)records;
	index->calls += (uint32_t)((records + writer->stack.count - depth) / 2);
	index->min_depth = (uint32_t)(outlet.lowest - writer->stack.items);
	index->longest = outlet.longest;
	index->last_time = sprint->last_time;
	return goes_on;
}

static bool run_to_filter(struct sprint *sprint, struct nesting *nesting,
			  const struct timebase *timebase)
{
	struct feed *feed = nesting->feed;

	if (feed->batch_count > FEED_BATCH / 2)
		feed_settle(feed);

	struct outlet outlet = { .records = feed->batch + feed->batch_count };
	bool goes_on = run_leg(sprint, nesting, timebase, &outlet,
			       MIN(FEED_BATCH - feed->batch_count, LONGEST_LEG), TO_FILTER);

	feed->batch_count += outlet.count;
	return goes_on;
}

void sprint_run(struct sprint *sprint, struct nesting *nesting, const struct timebase *timebase)
{
	const struct feed *feed = nesting->feed;

	while (feed->has_begun && sprint->next < sprint->end && shared_load(&sprint->next->word) &&
	       !(sprint->next->word & EVENT_HAS_PAYLOAD)) {
		vec_reserve(&nesting->open.frames, nesting->open.frames.count + LONGEST_LEG);
		if (!(feed->is_direct ? run_to_writer : run_to_filter)(sprint, nesting, timebase))
			break;
	}
}
