#include "recorder/events/drain.h"

#include "recorder/events/fast_path.h"
#include "recorder/events/goroutines.h"
#include "recorder/events/notes.h"
#include "recorder/python/mixed_sample.h"

#define LOOK_AHEAD 4
#define MOST_HOLES 256
#define DEEPEST_CATCH_UP 64
#define DEEPEST_LATE_NOTE 8

/* No event is this far ahead of the clock, unless the program wrote it by accident. */
#define FUTURE_NS NS_PER_SECOND

enum outcome {
	GOES_ON,
	MUST_WAIT,
	BLOCK_IS_DONE,
	NEEDS_RECORDER, /* the event may touch other threads, and it is not its turn */
};

static struct block *block_of(const struct traced_thread *thread)
{
	return shared_pool_block(&thread->tracees->pool, thread->block);
}

static uint64_t time_of(const struct traced_thread *thread, const struct event *event)
{
	uint64_t time = timebase_ns(&thread->tracees->timebase, event->time_and_sp);

	return MAX(time, thread->last_time);
}

static bool holds_hole(const struct traced_thread *thread, uint32_t block)
{
	vec_for_each(hole, &thread->holes)
		if (hole->block == block)
			return true;
	return false;
}

static void release(struct traced_thread *thread, uint32_t block, size_t cells)
{
	shared_pool_release(&thread->tracees->pool, block, BLOCK_HEADER_SIZE + cells * EVENT_SIZE);
}

static void forget_hole(struct traced_thread *thread, struct hole *hole)
{
	uint32_t block = hole->block;

	memmove(hole, hole + 1, (size_t)(&vec_last(&thread->holes) - hole) * sizeof(*hole));
	thread->holes.count--;
	thread->tracees->hole_count--;
	if (block != thread->block && !holds_hole(thread, block))
		release(thread, block, BLOCK_CELLS);
}

/* Returns how many cells the event takes, of the `room` that is left in its block. */
static size_t read_payload(const struct event *event, size_t room, struct payload *out)
{
	const struct event_payload *payload = (const void *)(event + 1);
	size_t cells = room > 1 ? shared_load(&payload->cells) : 0;
	size_t size = room > 1 ? shared_load(&payload->size) : 0;

	if (cells < 2 || cells > room || size > (cells - 1) * EVENT_SIZE - sizeof(*payload))
		return 0;
	out->data = payload->bytes;
	out->size = size;
	return cells;
}

static void take_call_or_return(struct traced_thread *thread, uint32_t word,
				const struct payload *payload)
{
	const struct payload *values = payload->data ? payload : NULL;

	if (thread->tracees->pipeline->table.has_interpreted)
		interpreted_frames_take(thread->current, &thread->held, word, payload->sp,
					thread->last_time, values);
	else
		nesting_event(thread->current, word, payload->sp, thread->last_time, values);
}

static bool is_of_function(const struct function_table *table, enum event_kind kind, uint32_t id)
{
	return function_table_has(table, id) &&
	       (table->functions.items[id].interpreted ? event_is_interpreted(kind)
						       : kind > EVENT_NONE && kind < EVENT_NOTE);
}

/* Returns how many cells it takes. NOTE_LATE and NOTE_BLOCK_END are the caller's. */
static size_t take_event(struct traced_thread *thread, const struct event *event, uint32_t word,
			 size_t room)
{
	struct tracees *tracees = thread->tracees;
	struct payload payload = { .sp = event_sp(event) };
	size_t cells = word & EVENT_HAS_PAYLOAD ? read_payload(event, room, &payload) : 1;
	enum event_kind kind = event_kind_of(word);
	uint32_t id = word & EVENT_ID_MASK;

	if (cells && kind == EVENT_RETURN && !id)
		take_call_or_return(thread, word, &(struct payload){ .sp = payload.sp });
	else if (cells && kind == EVENT_NOTE)
		notes_take(thread, id, payload.sp, &payload);
	else if (cells && is_of_function(&tracees->pipeline->table, kind, id))
		take_call_or_return(thread, word, &payload);
	else
		tracees->nonsense_count++;
	return MAX(cells, 1);
}

/* An event that was interrupted is whole now. It counts here if it was stepped over. */
static void take_late_event(struct traced_thread *thread, uint64_t position)
{
	for (int depth = 0; depth < DEEPEST_LATE_NOTE; depth++) {
		uint64_t block = position / BLOCK_SIZE;
		size_t cell = (position % BLOCK_SIZE - BLOCK_HEADER_SIZE) / EVENT_SIZE;
		struct hole *found = NULL;

		vec_for_each(hole, &thread->holes)
			if (hole->block == block && cell - hole->first < hole->count)
				found = hole;
		if (!found)
			return;

		const struct event *event =
			&shared_pool_block(&thread->tracees->pool, found->block)->cells[cell];
		uint32_t word = shared_load(&event->word);
		bool is_pointer = word == event_word(EVENT_NOTE, NOTE_LATE);
		size_t cells = is_pointer ? 1 : take_event(thread, event, word, BLOCK_CELLS - cell);

		position = event_sp(event);
		if (cells >= found->count)
			forget_hole(thread, found);
		if (!is_pointer)
			return;
	}
}

static bool is_whole(uint32_t word)
{
	return word && event_kind_of(word) != EVENT_PENDING;
}

/* The cell is not whole. Steps over it if a signal handler has written anything after it. */
static enum outcome pass_hole(struct traced_thread *thread, uint32_t word)
{
	const struct block *block = block_of(thread);
	bool is_closed = shared_load(&block->header.next);
	size_t first = thread->cell;
	size_t next = MIN(first + MAX(word & EVENT_ID_MASK, 1), BLOCK_CELLS);
	size_t end = is_closed           ? BLOCK_CELLS
		     : thread->has_ended ? shared_pool_touched_cells(&thread->tracees->pool,
								     thread->block, next)
					 : MIN(next + LOOK_AHEAD, BLOCK_CELLS);
	size_t pending_end = next;

	while (next < end && !shared_load(&block->cells[next].word))
		next++;
	if (next >= end && !is_closed) {
		if (thread->has_ended && word)
			thread->cell = (uint32_t)pending_end;
		return MUST_WAIT;
	}

	/* Young events may be taken back, which leaves no hole. */
	if (thread->tracees->has_retractions && !is_closed && !thread->has_ended &&
	    time_of(thread, &block->cells[next]) > thread->tracees->now)
		return MUST_WAIT;

	/* Backwards, since the writer goes forwards. */
	for (size_t cell = next; cell > pending_end; cell--)
		if (shared_load(&block->cells[cell - 1].word))
			return GOES_ON;
	if (shared_load(&block->cells[first].word) != word)
		return GOES_ON;
	if (thread->holes.count == MOST_HOLES)
		forget_hole(thread, thread->holes.items);
	vec_push(&thread->holes, { thread->block, (uint16_t)first, (uint16_t)(next - first) });
	thread->tracees->hole_count++;
	thread->cell = (uint32_t)next;
	thread->last_word = 0;
	return GOES_ON;
}

static void add_to_output(void *context, const struct record *record)
{
	struct traced_thread *thread = context;

	if (!thread->runs_goroutines || goroutines_want_from_kernel(thread, record))
		thread_output_add(thread->current->output, record);
}

static void close_kernel_calls(struct traced_thread *thread, uint64_t time)
{
	if (thread->queue)
		kernel_queue_close_calls(thread->queue, time, add_to_output, thread);
}

static void add_from_kernel(void *context, const struct record *record)
{
	struct traced_thread *thread = context;
	struct catalog_writer *catalog = &thread->tracees->pipeline->catalog;
	auto_vec struct bytes payload = {};
	struct record copy = *record;

	if (catalog->table->has_interpreted && record->kind == RECORD_EVENT &&
	    mixed_sample_make(record, &thread->current->open, catalog, &payload)) {
		copy.payload = payload.items;
		copy.payload_size = (uint32_t)payload.count;
	}
	add_to_output(thread, &copy);
}

static void take_item(struct traced_thread *thread)
{
	traced_thread_advance(thread, kernel_queue_deliver(thread->queue, thread->last_time,
							   add_from_kernel, thread));
}

static struct fork_note *fork_note_of(const struct traced_thread *thread)
{
	struct tracees *tracees = thread->tracees;

	for (size_t i = 0; i < MIN(tracees->fork_count, FORKS_REMEMBERED); i++)
		if (tracees->forks[i].ticket == thread->ticket &&
		    tracees->forks[i].open.frames.count)
			return &tracees->forks[i];
	return NULL;
}

/* Reads other threads until one tells of the fork. Those that wait for a parent too come last. */
static struct fork_note *await_fork_note(struct traced_thread *thread, uint64_t time)
{
	struct tracees *tracees = thread->tracees;
	struct fork_note *note = fork_note_of(thread);

	if (tracees->catch_up_depth == DEEPEST_CATCH_UP)
		return note;
	tracees->catch_up_depth++;
	for (int takes_children = 0; takes_children < 2; takes_children++)
		vec_for_each(other, &tracees->threads)
			if (!note && (takes_children || !(*other)->ticket) &&
			    drain_thread(*other, time))
				note = fork_note_of(thread);
	tracees->catch_up_depth--;
	return note;
}

static void inherit_frames(struct traced_thread *thread, uint64_t time)
{
	struct fork_note *note = await_fork_note(thread, time);

	if (note) {
		thread->last_time = thread->output.has_begun ? thread->last_time : note->time;
		close_kernel_calls(thread, thread->last_time);
		nesting_inherit(&thread->nesting, &note->open, thread->last_time);
	}
	thread->ticket = 0;
}

static enum outcome take_slowly(struct traced_thread *thread, uint64_t until, bool is_worker)
{
	struct tracees *tracees = thread->tracees;
	const struct event *event = &block_of(thread)->cells[thread->cell];
	uint32_t word = shared_load(&event->word);

	if (!is_whole(word))
		return is_worker ? NEEDS_RECORDER : pass_hole(thread, word);
	if (word == event_word(EVENT_NOTE, NOTE_BLOCK_END))
		return BLOCK_IS_DONE;

	uint64_t time = time_of(thread, event);

	if (time > until && time <= clock_ns(tracees->timebase.clock) + FUTURE_NS)
		return MUST_WAIT;
	if (is_worker && (thread->ticket || !notes_is_private(tracees, word)))
		return NEEDS_RECORDER;
	if (word == event_word(EVENT_NOTE, NOTE_GOROUTINE_RUNS)) {
		if (!thread->may_run_goroutine && !thread->has_ended)
			return NEEDS_RECORDER;
		thread->may_run_goroutine = false;
	}

	bool makes_record =
		event_kind_of(word) != EVENT_NOTE || (word & EVENT_ID_MASK) == NOTE_LOCK;

	/* A child that forks has frames to pass on, even if it has made no call. */
	if (thread->ticket && (makes_record || word == event_word(EVENT_NOTE, NOTE_FORK)))
		inherit_frames(thread, MIN(time, until));
	if (time <= until)
		thread->last_time = MAX(time, thread->last_time);
	if (makes_record || thread->current->output->has_begun)
		close_kernel_calls(thread, thread->last_time);
	thread->last_word = word;
	if (word == event_word(EVENT_NOTE, NOTE_LATE)) {
		thread->cell++;
		take_late_event(thread, event_sp(event));
	} else {
		thread->cell +=
			(uint32_t)take_event(thread, event, word, BLOCK_CELLS - thread->cell);
	}
	return GOES_ON;
}

static void take_by_fast_path(struct traced_thread *thread, uint64_t until)
{
	const struct event *cells = block_of(thread)->cells;
	struct event_span span = { cells + thread->cell, cells + BLOCK_CELLS, thread->last_time,
				   until, thread->last_word };

	fast_path_run(&span, thread->current, &thread->tracees->timebase);
	thread->last_time = span.last_time;
	thread->last_word = span.last_word;
	thread->cell = (uint32_t)(span.next - cells);
}

static bool go_to_next_block(struct traced_thread *thread)
{
	struct tracees *tracees = thread->tracees;
	uint32_t done = thread->block, next = shared_load(&block_of(thread)->header.next);

	if (!shared_pool_has(&tracees->pool, next) || !shared_pool_claim(&tracees->pool, next))
		return false;
	thread->block = next;
	thread->cell = thread->last_word = 0;
	if (!holds_hole(thread, done))
		release(thread, done, BLOCK_CELLS);
	return true;
}

/*
 * A thread that is held up just as it takes an entry back may do so after that entry has been read.
 * Whatever it writes in that cell afterwards is later than the limit of that reading, by the lag.
 */
static void follow_late_retraction(struct traced_thread *thread)
{
	uint32_t word = thread->last_word, kind = word & ~(EVENT_ID_MASK | EVENT_CALLS_NOTHING);

	if (kind != EVENT_CALL_WORD && kind != EVENT_TAIL_CALL_WORD)
		return;

	const struct event *event = &block_of(thread)->cells[thread->cell - 1];

	if (shared_load(&event->word) == word &&
	    timebase_ns(&thread->tracees->timebase, event->time_and_sp) <
		    thread->read_until + RETRACTION_LAG_NS / 2)
		return;
	thread->cell--;
	thread->last_word = 0;

	/* A tail call ends with the return of its caller, which is too old to be taken back. */
	if (kind == EVENT_CALL_WORD)
		nesting_event(thread->current, EVENT_RETURN_WORD | (word & EVENT_ID_MASK),
			      vec_last(&thread->current->open.frames).sp, thread->last_time, NULL);
}

static size_t drain(struct traced_thread *thread, uint64_t until, bool is_worker)
{
	size_t cells = 0;

	if (thread->is_being_read)
		return 0;
	thread->is_being_read = true;
	until = MIN(until, thread->tracees->deadline);
	if (thread->tracees->has_retractions)
		follow_late_retraction(thread);
	if (thread->queue && thread->tracees->wants_sleep_early)
		thread->queue->no_wait_before = thread->tracees->now;
	for (enum outcome outcome = GOES_ON; outcome == GOES_ON || outcome == BLOCK_IS_DONE;) {
		uint32_t before = thread->cell;
		uint64_t due =
			thread->queue ? kernel_queue_due(thread->queue) : KERNEL_QUEUE_NOTHING_DUE;
		uint64_t limit = MIN(until, MAX(due, thread->last_time));

		if (!thread->held.word &&
		    (!thread->queue || !kernel_queue_needs_closing(thread->queue)))
			take_by_fast_path(thread, limit);
		outcome = thread->cell < BLOCK_CELLS ? take_slowly(thread, limit, is_worker)
						     : BLOCK_IS_DONE;
		cells += thread->cell - before;
		if (thread->cell > before)
			thread->read_until = until;
		if (thread->tracees->counters.wants_load && thread->cell > before)
			counters_tally_timed(thread, block_of(thread)->cells + before,
					     thread->cell - before);
		if (outcome == MUST_WAIT && due <= until) {
			take_item(thread);
			outcome = GOES_ON;
		}
		if (outcome == BLOCK_IS_DONE && !go_to_next_block(thread))
			break;
		if (outcome == BLOCK_IS_DONE && shared_load(&thread->tracees->pool.header->starved))
			shared_pool_relieve(&thread->tracees->pool);
	}
	thread->is_being_read = false;
	if (cells && !thread->unflushed_since)
		thread->unflushed_since = thread->tracees->now;
	return cells;
}

size_t drain_thread(struct traced_thread *thread, uint64_t until)
{
	kernel_catch_up(thread->tracees->kernel, MIN(until, thread->tracees->deadline));

	size_t cells = drain(thread, until, false);

	thread->tracees->cells_read += cells;
	return cells;
}

size_t drain_in_worker(struct traced_thread *thread, uint64_t until)
{
	return thread->current->output->has_begun ? drain(thread, until, true) : 0;
}

void drain_siblings(struct nesting *nesting, uint64_t time)
{
	struct traced_thread *thread = (struct traced_thread *)nesting;
	struct tracees *tracees = thread->tracees;

	if (tracees->catch_up_depth == DEEPEST_CATCH_UP)
		return;
	tracees->catch_up_depth++;
	vec_for_each(sibling, &thread->process->threads)
		drain_thread(*sibling, time);
	tracees->catch_up_depth--;
}

uint64_t drain_next_time(struct traced_thread *thread)
{
	const struct event *event = &block_of(thread)->cells[thread->cell];

	if (thread->cell == BLOCK_CELLS || !is_whole(shared_load(&event->word)) ||
	    event->word == event_word(EVENT_NOTE, NOTE_BLOCK_END))
		return NO_NEXT_TIME;
	return time_of(thread, event);
}

bool drain_awaits_goroutine(const struct traced_thread *thread, uint64_t *ticks)
{
	const struct event *event = &block_of(thread)->cells[thread->cell];

	if (thread->cell == BLOCK_CELLS ||
	    shared_load(&event->word) != event_word(EVENT_NOTE, NOTE_GOROUTINE_RUNS))
		return false;
	*ticks = event->time_and_sp;
	return true;
}

bool drain_has_backlog(const struct traced_thread *thread)
{
	const struct block *block = block_of(thread);

	return shared_load(&block->header.next) ||
	       (thread->cell < BLOCK_CELLS && shared_load(&block->cells[thread->cell].word));
}

void drain_suspend(struct traced_thread *thread)
{
	thread->last_time = MAX(thread->last_time, thread->tracees->now);
	if (thread->current->output->has_begun)
		close_kernel_calls(thread, thread->last_time);
	nesting_suspend_all(&thread->nesting, thread->last_time);
}

void drain_remains(struct traced_thread *thread)
{
	thread->has_ended = true;
	if (thread->queue)
		thread->queue->is_closing = true;
	drain_thread(thread, timebase_update(&thread->tracees->timebase) + FUTURE_NS);

	size_t used = thread->holes.count ? BLOCK_CELLS : MIN(thread->cell + 1, BLOCK_CELLS);

	while (thread->holes.count)
		forget_hole(thread, &vec_last(&thread->holes));
	vec_free(&thread->holes);
	release(thread, thread->block, used);
}
