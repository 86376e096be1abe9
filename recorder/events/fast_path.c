#include "recorder/events/fast_path.h"

#include "recorder/events/nesting_run.h"

#define LONGEST_RUN 1024   /* events, for each of which both stacks must have room */
#define FILTER_BATCH 128   /* records */
#define PREFETCH_CELLS 256 /* the writer's core may be far away */
#define MOST_NUMBER_CELLS (2 + MOST_PLAIN_NUMBERS / 2)

#define ALWAYS_INLINE static inline __attribute__((always_inline))

_Static_assert(PLAIN_NUMBERS_ROOM <= RUN_LARGEST_PAYLOAD, "plain numbers fit a run's payload");

/* The values of an event. Without `numbers` there are none. */
struct values {
	const struct plain_numbers *numbers;
	const uint8_t *output;
	size_t cells; /* of the whole event */
};

/* False unless the event's payload is sound, and holds only plain numbers. */
ALWAYS_INLINE bool find_values(const struct function_table *table, const struct event *event,
			       uint32_t word, const struct event *end, struct values *out)
{
	const struct event_payload *payload = (const void *)(event + 1);
	uint32_t id = word & EVENT_ID_MASK;
	const struct plain_numbers *ends =
		id < table->functions.count ? table->functions.items[id].numbers : NULL;

	if (!ends || end - event < 2)
		return false;

	const struct plain_numbers *numbers = &ends[event_kind_of(word) == EVENT_RETURN];
	uint32_t cells = shared_load(&payload->cells);

	*out = (struct values){ numbers, payload->bytes, cells };
	return numbers->count && payload->size == numbers->output_size &&
	       cells >= event_cells_for(numbers->output_size) &&
	       cells <= MIN(MOST_NUMBER_CELLS, end - event);
}

ALWAYS_INLINE void put_values(struct task_run *run, struct values values)
{
	if (values.numbers)
		task_run_end_payload(run, plain_numbers_put(values.numbers, values.output,
							    task_run_begin_payload(run)));
}

/* Fills one run of the writer's. False if it has met an event that is not for it. */
ALWAYS_INLINE bool write_run(struct event_span *span, struct nesting *nesting,
			     const struct timebase *timebase, bool takes_values)
{
	const struct pipeline *pipeline = nesting->output->pipeline;
	const uint32_t *const stored_ids = pipeline->catalog.stored_ids.items;
	const size_t id_count = pipeline->catalog.stored_ids.count;
	const struct timebase line = *timebase;
	const uint64_t until = span->until;
	const struct event *event = span->next;
	struct task_writer *writer = nesting->output->writer;
	uint64_t first_time = timebase_ns(&line, event->time_and_sp);

	/* A note may have moved the thread's time past the writer's. */
	if (first_time > until ||
	    (first_time < span->last_time && writer->index.last_time != span->last_time))
		return false;

	struct task_run run = task_writer_reserve(writer, first_time, LONGEST_RUN, takes_values);
	const struct event *end = event + MIN(run.room, (size_t)(span->end - event));
	struct open_frame *top = nesting_reserve(nesting, run.room);

	while (event < end) {
		uint32_t word = shared_load(&event->word), id = word & EVENT_ID_MASK;
		uint64_t sp = event_sp(event), time = timebase_ns(&line, event->time_and_sp);
		struct values values = { .cells = 1 };

		__builtin_prefetch(event + PREFETCH_CELLS, 1);
		if (takes_values && (word & EVENT_HAS_PAYLOAD)) {
			if (unlikely(!find_values(&pipeline->table, event, word, span->end,
						  &values)))
				break;
			word &= ~(uint32_t)EVENT_HAS_PAYLOAD;
		}
		if (unlikely(time > until))
			break;
		if ((word & ~EVENT_ID_MASK) == EVENT_RETURN_WORD) {
			if (likely(nesting_returns_alone(top, word, sp))) {
				put_values(&run, values);
				event += values.cells;
			} else if (nesting_returns_from_chain(top, word, sp)) {
				end--; /* the same event makes another record */
			} else {
				break;
			}
			top--;
			task_run_advance(&run, time);
			task_run_return(&run);
		} else if (unlikely(interpreted_frames_returns(top, word))) {
			event += values.cells;
			top--;
			task_run_advance(&run, time);
			task_run_return(&run);
		} else {
			uint32_t stored = likely(id < id_count) ? catalog_known_id(stored_ids, id)
								: NOT_STORED;

			if (unlikely(stored > RUN_HIGHEST_FUNCTION ||
				     !nesting_try_call(nesting, top, word, sp)))
				break;
			top++;
			event += values.cells;
			put_values(&run, values);
			task_run_advance(&run, time);
			task_run_call(&run, stored);
		}
	}
	nesting_commit(nesting, top);

	const struct task_run filled =
		run; /* `run` stays in registers if its address goes nowhere */

	task_writer_commit(writer, &filled);
	span->next = event;
	span->last_time = run.count ? run.last_time : span->last_time;
	return event >= end;
}

/* Each is compiled by itself, so that neither takes registers from the other's loop. */
static __attribute__((noinline)) bool write_calls(struct event_span *span, struct nesting *nesting,
						  const struct timebase *timebase)
{
	return write_run(span, nesting, timebase, false);
}

static __attribute__((noinline)) bool write_calls_and_values(struct event_span *span,
							     struct nesting *nesting,
							     const struct timebase *timebase)
{
	return write_run(span, nesting, timebase, true);
}

struct batch {
	struct record records[FILTER_BATCH];
	uint8_t payloads[FILTER_BATCH][PLAIN_NUMBERS_ROOM];
};

ALWAYS_INLINE void add_record(struct batch *batch, size_t index, struct record record,
			      struct values values)
{
	if (values.numbers) {
		uint8_t *payload = batch->payloads[index];

		record.payload = payload;
		record.payload_size =
			(uint32_t)(plain_numbers_put(values.numbers, values.output, payload) -
				   payload);
	}
	batch->records[index] = record;
}

/*
 * Gives the filter one batch. A call that it is sure to drop (see filter_droppable_ns()) is left
 * out, and the batch ends where that promise does.
 */
static bool filter_calls(struct event_span *span, struct nesting *nesting,
			 const struct timebase *timebase)
{
	const struct pipeline *pipeline = nesting->output->pipeline;
	const struct filter_table *rules = pipeline_rules(pipeline);
	const uint64_t droppable_ns = filter_droppable_ns(nesting->output->filter);
	const struct timebase line = *timebase;
	const struct event *event = span->next;
	struct open_frame *top = nesting_reserve(nesting, FILTER_BATCH);
	uint64_t last_time = span->last_time;
	struct batch batch;
	size_t count = 0;
	bool goes_on = true;

	while (count < FILTER_BATCH && event < span->end) {
		uint32_t word = shared_load(&event->word), id = word & EVENT_ID_MASK;
		uint64_t sp = event_sp(event);
		uint64_t time = MAX(timebase_ns(&line, event->time_and_sp), last_time);
		struct values values = { .cells = 1 };

		__builtin_prefetch(event + PREFETCH_CELLS, 1);
		goes_on = time <= span->until &&
			  (!(word & EVENT_HAS_PAYLOAD) ||
			   find_values(&pipeline->table, event, word, span->end, &values));
		if (unlikely(!goes_on))
			break;

		uint32_t whole_word = word;

		word &= ~(uint32_t)EVENT_HAS_PAYLOAD;

		bool is_interpreted = interpreted_frames_returns(top, word);

		if ((word & ~EVENT_ID_MASK) == EVENT_RETURN_WORD || is_interpreted) {
			bool is_alone = nesting_returns_alone(top, word, sp) || is_interpreted;

			if (unlikely(!is_alone) &&
			    !(goes_on = nesting_returns_from_chain(top, word, sp)))
				break;
			id = (top--)->return_word & EVENT_ID_MASK;
			event += is_alone ? values.cells : 0;
			span->last_word = 0;
			last_time = time;
			if (droppable_ns && count &&
			    time - batch.records[count - 1].time < droppable_ns) {
				count--;
				continue;
			}
			values.numbers = is_alone ? values.numbers : NULL;
			add_record(&batch, count++,
				   (struct record){ time, id, .kind = RECORD_EXIT }, values);
			if (droppable_ns)
				break;
		} else {
			goes_on = function_table_has(&pipeline->table, id) &&
				  nesting_try_call(nesting, top, word, sp);
			if (unlikely(!goes_on))
				break;
			top++;
			event += values.cells;
			span->last_word = whole_word;
			last_time = time;
			add_record(&batch, count++,
				   (struct record){ time, id, .kind = RECORD_ENTRY }, values);
			if (droppable_ns && filter_rule_of(rules, id)->flags)
				break;
		}
	}
	nesting_commit(nesting, top);
	span->next = event;
	span->last_time = last_time;
	filter_take(nesting->output->filter, batch.records, count);
	return goes_on;
}

/* False unless the next event is the first call of a function, which then gets its stored id. */
static bool store_next_function(const struct event_span *span, struct pipeline *pipeline)
{
	uint32_t word = shared_load(&span->next->word), id = word & EVENT_ID_MASK;
	enum event_kind kind = event_kind_of(word);

	if ((kind != EVENT_CALL && kind != EVENT_TAIL_CALL && kind != EVENT_INTERPRETED_CALL) ||
	    id >= pipeline->catalog.stored_ids.count || !function_table_has(&pipeline->table, id) ||
	    catalog_known_id(pipeline->catalog.stored_ids.items, id) != NOT_STORED)
		return false;
	catalog_store_function(&pipeline->catalog, id);
	return true;
}

static bool is_call_or_return(const struct event *event)
{
	enum event_kind kind = event_kind_of(shared_load(&event->word));

	return kind == EVENT_CALL || kind == EVENT_RETURN || kind == EVENT_TAIL_CALL ||
	       event_is_interpreted(kind);
}

void fast_path_run(struct event_span *span, struct nesting *nesting,
		   const struct timebase *timebase)
{
	const struct thread_output *output = nesting->output;
	bool goes_on = output->has_begun;

	while (goes_on && span->next < span->end && is_call_or_return(span->next)) {
		if (output->filter)
			goes_on = filter_calls(span, nesting, timebase);
		else
			goes_on = (output->pipeline->table.has_numbers
					   ? write_calls_and_values(span, nesting, timebase)
					   : write_calls(span, nesting, timebase)) ||
				  store_next_function(span, output->pipeline);
	}
}
