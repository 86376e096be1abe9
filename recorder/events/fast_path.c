#include "recorder/events/fast_path.h"

#define LONGEST_LEG 256    /* events, for each of which a stack must have room */
#define PREFETCH_CELLS 256 /* the writer's core may be far away */
#define HIGHEST_SHORT_ID (UINT16_MAX - STORE_TOKEN_FIRST_CALL)
#define MOST_NUMBER_CELLS (2 + MOST_PLAIN_NUMBERS / 2)
#define CALL_WORD ((uint32_t)EVENT_CALL << EVENT_KIND_SHIFT)
#define RETURN_WORD ((uint32_t)EVENT_RETURN << EVENT_KIND_SHIFT)
#define TAIL_CALL_WORD ((uint32_t)EVENT_TAIL_CALL << EVENT_KIND_SHIFT | EVENT_NO_SLOT)

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum outlet_kind {
	TO_FILTER,
	TO_FILTER_SKIMMED, /* less what its droppable_ns allows */
	TO_CHUNK,
	TO_CHUNK_UNTIMED, /* only tokens: all of the leg has one time, so the rest can wait */
};

/* Where records go: to the columns of a chunk, or to the filter's batch. A copy, for registers. */
struct outlet {
	size_t count;
	uint16_t *tokens;
	uint8_t *deltas;
	struct task_writer_frame *top, *lowest; /* one past the innermost */
	const struct open_frame *lowest_open;   /* the innermost that has stayed open */
	uint64_t longest;
	struct bytes *long_times;
	uint8_t *operands;
	struct record *records;
	uint8_t (*payloads)[PLAIN_NUMBERS_ROOM];
	uint64_t droppable_ns;
	const struct filter_table *table;
};

/* The values of an event. Without `numbers` there are none. */
struct values {
	const struct plain_numbers *numbers;
	const uint8_t *output;
	size_t cells; /* of the whole event */
};

ALWAYS_INLINE bool goes_to_filter(enum outlet_kind kind)
{
	return kind == TO_FILTER || kind == TO_FILTER_SKIMMED;
}

ALWAYS_INLINE void put_record(struct outlet *outlet, struct record record, struct values values)
{
	if (values.numbers) {
		uint8_t *payload = outlet->payloads[outlet->count];

		record.payload = payload;
		record.payload_size =
			(uint32_t)(plain_numbers_put(values.numbers, values.output, payload) -
				   payload);
	}
	outlet->records[outlet->count++] = record;
}

ALWAYS_INLINE void put_operand(struct outlet *outlet, struct values values)
{
	_Static_assert(PLAIN_NUMBERS_ROOM < 0x80, "a payload's length is a varint of one byte");

	uint8_t *length = outlet->operands;

	if (!values.numbers)
		return;
	outlet->operands = plain_numbers_put(values.numbers, values.output, length + 1);
	*length = (uint8_t)(outlet->operands - length - 1);
	(outlet->tokens++)[outlet->count] = STORE_TOKEN_PAYLOAD;
}

ALWAYS_INLINE void put_token(struct outlet *outlet, enum outlet_kind kind, uint32_t token,
			     uint64_t delta)
{
	if (kind == TO_CHUNK && unlikely(delta >= STORE_LONG_DELTA)) {
		bytes_add_varint(outlet->long_times, delta);
		delta = STORE_LONG_DELTA;
	}
	if (kind == TO_CHUNK)
		outlet->deltas[outlet->count] = (uint8_t)delta;
	outlet->tokens[outlet->count++] = (uint16_t)token;
}

ALWAYS_INLINE void put_call(struct outlet *outlet, enum outlet_kind kind, uint32_t function,
			    uint64_t time, uint64_t delta, struct values values)
{
	if (goes_to_filter(kind))
		return put_record(outlet, (struct record){ time, function, .kind = RECORD_ENTRY },
				  values);
	if (kind == TO_CHUNK)
		*outlet->top++ = (struct task_writer_frame){ time, function, FRAME_NORMAL };
	put_operand(outlet, values);
	put_token(outlet, kind, STORE_TOKEN_FIRST_CALL + function, delta);
}

ALWAYS_INLINE void pop_frame(struct outlet *outlet, uint64_t time)
{
	uint64_t duration = time - (--outlet->top)->entry_time;

	/* Branches, which are rarely taken, keep these out of the registers. */
	if (unlikely(duration > outlet->longest))
		*(volatile uint64_t *)&outlet->longest = duration;
	if (unlikely(outlet->top < outlet->lowest))
		*(struct task_writer_frame *volatile *)&outlet->lowest = outlet->top;
}

/* Takes back the entry of the call that returns, if the filter can do without both. */
ALWAYS_INLINE bool skim(struct outlet *outlet, uint64_t time)
{
	if (unlikely(!outlet->count ||
		     time - outlet->records[outlet->count - 1].time >= outlet->droppable_ns))
		return false;
	outlet->count--;
	return true;
}

ALWAYS_INLINE void put_return(struct outlet *outlet, enum outlet_kind kind,
			      const uint32_t *function, uint64_t time, uint64_t delta,
			      struct values values)
{
	if (goes_to_filter(kind))
		return put_record(outlet, (struct record){ time, *function, .kind = RECORD_EXIT },
				  values);
	if (kind == TO_CHUNK)
		pop_frame(outlet, time);
	put_operand(outlet, values);
	put_token(outlet, kind, STORE_TOKEN_RETURN, delta);
}

/* With one stack and no coroutine in sight, a call at any lower place is a callee. */
static __attribute__((noinline)) bool is_far_callee(const struct nesting *nesting,
						    const struct open_frame *top, uint64_t sp)
{
	return nesting->open.segments.count == 1 && !nesting->resumable->suspended_count &&
	       (top->sp == UINT64_MAX || (top->reach && top->sp - sp - 1 < FAR_FROM_FRAMES - 1));
}

ALWAYS_INLINE const struct open_frame *owner_of(const struct open_frame *frame)
{
	while (frame->flags == FRAME_SHARES_RETURN)
		frame--;
	return frame;
}

/* False unless the event's payload is sound, and holds only plain numbers. */
ALWAYS_INLINE bool find_values(const struct plain_numbers *ends, const struct event *event,
			       uint32_t word, const struct event *end, struct values *out)
{
	const struct event_payload *payload = (const void *)(event + 1);

	if (!ends || end - event <= MOST_NUMBER_CELLS)
		return false;

	const struct plain_numbers *numbers =
		event_kind_of(word) == EVENT_RETURN ? &ends[1] : &ends[0];
	uint32_t cells = shared_load(&payload->cells);

	*out = (struct values){ numbers, payload->bytes, cells };
	return numbers->count && payload->size == numbers->output_size &&
	       cells >= event_cells_for(numbers->output_size) && cells <= MOST_NUMBER_CELLS;
}

/* Makes up to `room` records. False if it has met an event that is not for it. */
ALWAYS_INLINE bool run_leg(struct sprint *sprint, struct nesting *nesting,
			   const struct timebase *timebase, struct outlet *outlet, size_t room,
			   enum outlet_kind outlet_kind, bool takes_values)
{
	const struct ledger *ledger = nesting->feed->ledger;
	const uint32_t *const stored_ids = ledger->stored_ids.items;
	const size_t id_count = ledger->stored_ids.count;
	const struct plain_numbers *const *numbers = ledger->numbers.items;
	const size_t numbers_count = ledger->numbers.count;
	const struct event *const block_end = sprint->end;
	const struct timebase line = *timebase;
	const struct event *event = sprint->next;
	const struct event *end = event + MIN(room, (size_t)(sprint->end - event));
	struct open_frame *top = &vec_last(&nesting->open.frames);
	const uint64_t until = sprint->until;
	uint64_t last_time = sprint->last_time;

	while (event < end) {
		uint32_t word = shared_load(&event->word), id = word & EVENT_ID_MASK;
		uint64_t sp = event_sp(event), time = timebase_ns(&line, event->time_and_sp);
		struct values values = { .cells = 1 };
		bool must_ask = false; /* the filter, for its droppable_ns */

		if (takes_values && (word & EVENT_HAS_PAYLOAD)) {
			if (unlikely(id >= numbers_count ||
				     !find_values(numbers[id], event, word, block_end, &values)))
				break;
			word &= ~(uint32_t)EVENT_HAS_PAYLOAD;
		}

		uint32_t kind = word & ~(EVENT_ID_MASK | EVENT_CALLS_NOTHING);

		__builtin_prefetch(event + PREFETCH_CELLS, 1);
		if (outlet_kind == TO_CHUNK_UNTIMED || unlikely(time < last_time))
			time = last_time;
		if (outlet_kind != TO_CHUNK_UNTIMED && unlikely(time > until))
			break;
		if (kind == RETURN_WORD) {
			if (unlikely(sp != top->sp))
				break;
			if (likely(word == top->return_word)) {
				event += values.cells;
			} else if (top->flags == FRAME_SHARES_RETURN &&
				   word == owner_of(top)->return_word) {
				end--; /* the same event closes the frame beneath */
				values.numbers = NULL;
			} else {
				break;
			}
			must_ask = outlet_kind == TO_FILTER_SKIMMED && !skim(outlet, time);
			if (outlet_kind != TO_FILTER_SKIMMED || must_ask)
				put_return(outlet, outlet_kind,
					   &stored_ids[top->return_word & EVENT_ID_MASK], time,
					   time - last_time, values);
			top--;
			if (outlet_kind == TO_FILTER)
				must_ask = top < outlet->lowest_open;
			if (outlet_kind == TO_CHUNK_UNTIMED && unlikely(top < outlet->lowest_open))
				*(const struct open_frame *volatile *)&outlet->lowest_open = top;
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
			event += values.cells;
			put_call(outlet, outlet_kind, stored_ids[id], time, time - last_time,
				 values);
			if (outlet_kind == TO_FILTER_SKIMMED)
				must_ask = filter_rule_of(outlet->table, stored_ids[id])->flags;
		}
		last_time = time;
		if (unlikely(must_ask)) {
			outlet->droppable_ns = 0;
			end = event;
			break;
		}
	}
	nesting->open.frames.count = (size_t)(top + 1 - nesting->open.frames.items);
	sprint->next = event;
	sprint->last_time = last_time;
	return event >= end;
}

ALWAYS_INLINE bool run_untimed_leg(struct sprint *sprint, struct nesting *nesting,
				   const struct timebase *timebase, struct outlet *outlet,
				   size_t room, bool takes_values)
{
	const struct open_frame *first_top = &vec_last(&nesting->open.frames);
	const uint32_t *stored_ids = nesting->feed->ledger->stored_ids.items;

	outlet->lowest_open = first_top;

	bool goes_on =
		run_leg(sprint, nesting, timebase, outlet, room, TO_CHUNK_UNTIMED, takes_values);

	memset(outlet->deltas, 0, outlet->count);
	for (; first_top > outlet->lowest_open; first_top--)
		pop_frame(outlet, sprint->last_time);
	while (first_top++ < &vec_last(&nesting->open.frames))
		*outlet->top++ = (struct task_writer_frame){
			sprint->last_time, stored_ids[first_top->return_word & EVENT_ID_MASK],
			FRAME_NORMAL
		};
	return goes_on;
}

ALWAYS_INLINE bool run_to_writer(struct sprint *sprint, struct nesting *nesting,
				 const struct timebase *timebase, bool takes_values)
{
	struct task_writer *writer = &nesting->feed->writer;
	struct store_calls_index *index = &writer->index;
	size_t room = MIN(writer->room - index->records, LONGEST_LEG), depth = writer->stack.count;

	/* A chunk begins, and its room grows, by way of an ordinary record. */
	if (!index->records || !room || index->last_time != sprint->last_time ||
	    (takes_values && writer->operands.count >= OPERAND_BYTES_IN_CHUNK))
		return false;
	vec_reserve(&writer->stack, depth + room);
	if (takes_values)
		vec_reserve(&writer->operands,
			    writer->operands.count + room * (PLAIN_NUMBERS_ROOM + 1));

	struct outlet outlet = {
		.tokens = writer->tokens + writer->token_count,
		.deltas = writer->times + index->records,
		.top = writer->stack.items + depth,
		.lowest = writer->stack.items + index->min_depth,
		.longest = index->longest,
		.long_times = &writer->long_times,
		.operands = takes_values ? writer->operands.items + writer->operands.count : NULL,
	};
	bool goes_on =
		timebase->is_untimed && sprint->last_time == timebase->anchor.ns
			? run_untimed_leg(sprint, nesting, timebase, &outlet, room, takes_values)
			: run_leg(sprint, nesting, timebase, &outlet, room, TO_CHUNK, takes_values);
	size_t records = outlet.count;

	writer->stack.count = (size_t)(outlet.top - writer->stack.items);
	writer->token_count = (size_t)(outlet.tokens - writer->tokens) + records;
	if (takes_values)
		writer->operands.count = (size_t)(outlet.operands - writer->operands.items);
	index->records += (uint32_t)records;
	index->calls += (uint32_t)((records + writer->stack.count - depth) / 2);
	index->min_depth = (uint32_t)(outlet.lowest - writer->stack.items);
	index->longest = outlet.longest;
	index->last_time = sprint->last_time;
	return goes_on;
}

ALWAYS_INLINE bool run_to_filter(struct sprint *sprint, struct nesting *nesting,
				 const struct timebase *timebase, bool takes_values)
{
	struct feed *feed = nesting->feed;

	if (!feed->droppable_ns || feed->batch_count > FEED_BATCH / 2) {
		feed_settle(feed);
		feed->droppable_ns = filter_droppable_ns(feed->filter);
	}
	if (takes_values && !feed->batch_payloads)
		feed->batch_payloads = xcalloc(FEED_BATCH, sizeof(*feed->batch_payloads));

	const struct filter_table *table = filter_rules_table(feed->ledger->rules);
	size_t room = FEED_BATCH - feed->batch_count;
	struct outlet outlet = {
		.count = feed->batch_count,
		.records = feed->batch,
		.payloads = feed->batch_payloads,
		.droppable_ns = feed->droppable_ns,
		.table = table,
		/* Under -F, a return may be the one from the selected call. */
		.lowest_open = table->flags & ACTION_FILTER ? &vec_last(&nesting->open.frames)
							    : nesting->open.frames.items,
	};
	bool goes_on = feed->droppable_ns ? run_leg(sprint, nesting, timebase, &outlet, room,
						    TO_FILTER_SKIMMED, takes_values)
					  : run_leg(sprint, nesting, timebase, &outlet, room,
						    TO_FILTER, takes_values);

	feed->batch_count = outlet.count;
	feed->droppable_ns = outlet.droppable_ns;
	return goes_on;
}

typedef bool leg_runner(struct sprint *, struct nesting *, const struct timebase *);

/* Each is compiled by itself, so that none takes registers from another's loop. */
#define LEG_RUNNER(name, run, takes_values)                                                        \
	static bool name(struct sprint *sprint, struct nesting *nesting,                           \
			 const struct timebase *timebase)                                          \
	{                                                                                          \
		return run(sprint, nesting, timebase, takes_values);                               \
	}

LEG_RUNNER(write_calls, run_to_writer, false)
LEG_RUNNER(write_calls_and_values, run_to_writer, true)
LEG_RUNNER(filter_calls, run_to_filter, false)
LEG_RUNNER(filter_calls_and_values, run_to_filter, true)

void sprint_run(struct sprint *sprint, struct nesting *nesting, const struct timebase *timebase)
{
	_Static_assert(FEED_BATCH <= LONGEST_LEG, "a batch is one leg at most");

	static leg_runner *const runners[2][2] = { { filter_calls, filter_calls_and_values },
						   { write_calls, write_calls_and_values } };
	const struct feed *feed = nesting->feed;
	bool takes_values = feed->ledger->numbers.count;

	while (feed->has_begun && sprint->next < sprint->end && shared_load(&sprint->next->word) &&
	       (takes_values || !(sprint->next->word & EVENT_HAS_PAYLOAD))) {
		vec_reserve(&nesting->open.frames, nesting->open.frames.count + LONGEST_LEG);
		if (!runners[feed->is_direct][takes_values](sprint, nesting, timebase))
			break;
	}
}
