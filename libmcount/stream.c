#include "libmcount/stream.h"

#include <sys/prctl.h>
#include <time.h>

#include "arch/runtime.h"
#include "arch/stub.h"
#include "libmcount/blocks.h"
#include "libmcount/call_cost.h"
#include "libmcount/clock.h"
#include "libmcount/freestanding.h"
#include "libmcount/identity.h"
#include "libmcount/kernel.h"
#include "libmcount/module.h"
#include "libmcount/own_memory.h"
#include "libmcount/thread_storage.h"

#define MAX_STREAMS POOL_MAX_BLOCKS
#define STREAMS_IN_GROUP 128

struct stream {
	_Alignas(128) volatile uint64_t cursor; /* alone in its pair of cache lines */
	struct block *block;
	uint64_t ticket;
	uint32_t pid, tid; /* 0 after a fork */

	/* What its next block is to begin with. Times are those of events. */
	uint64_t wait_start, wait_end;
	uint64_t lost_count, lost_since;

	_Alignas(128) struct block *volatile counter_pages[COUNTER_PAGES];
};

_Static_assert(offsetof(struct stream, counter_pages) == COUNTER_PAGES_AT, "as stubs read it");

/*
 * A forked child finds the memory behind these two zeroed. The compare-and-swap of a group in
 * make_stream_at() pairs with the acquire load in stream_at().
 */
static struct stream *groups[MAX_STREAMS / STREAMS_IN_GROUP];
static struct wiped {
	uint32_t pid;
} * wiped;

static uint32_t streams_used, next_to_check;
static uint32_t known_pid; /* in a forked child, the parent's until the first event */
static void (*stop_tracing)(void);

/* Its release store, once the session is set up, pairs with the acquire load in reserve(). */
static bool is_paused = true;

static bool uses_ticks;
static clockid_t clock_id;

static __thread struct {
	struct stream *own, *vm_child;
	uint64_t shared_until; /* an sp; 0 if there can be no VM child */
	uint64_t ticket;
} thread_streams;

#define this_thread of_thread(thread_streams)

static void *allocate_wiped(size_t size)
{
	void *memory = kernel_allocate(size);

	if (memory && kernel_call(SYS_madvise, memory, size, MADV_WIPEONFORK)) {
		kernel_call(SYS_munmap, memory, size);
		return NULL;
	}
	return memory;
}

/* NULL while its group has no memory. */
static struct stream *stream_at(uint32_t index)
{
	struct stream *group = shared_load(&groups[index / STREAMS_IN_GROUP]);

	return group ? group + index % STREAMS_IN_GROUP : NULL;
}

static struct stream *make_stream_at(uint32_t index)
{
	const size_t size = STREAMS_IN_GROUP * sizeof(struct stream);
	struct stream *group = stream_at(index) ? NULL : allocate_wiped(size);

	if (group && shared_replace(&groups[index / STREAMS_IN_GROUP], NULL, group))
		own_memory_add(group, size);
	else if (group)
		kernel_call(SYS_munmap, group, size);
	return stream_at(index);
}

bool stream_start(const struct welcome *welcome, void (*on_stop)(void))
{
	uses_ticks = welcome->uses_ticks;
	clock_id = welcome->clock;
	stop_tracing = on_stop;
	wiped = wiped ?: allocate_wiped(sizeof(*wiped));

	/* An old qemu-user ignores the advice, even for shared memory, where a kernel refuses. */
	if (!wiped || !make_stream_at(0) ||
	    !kernel_call(SYS_madvise, blocks_pool(), BLOCK_SIZE, MADV_WIPEONFORK)) {
		blocks_count(COUNT_UNFIT_PROCESSES);
		return false;
	}
	wiped->pid = known_pid = identity_pid();
	stream_rewind();
	return true;
}

void stream_pause(bool pauses)
{
	shared_store(&is_paused, pauses);
}

void stream_rewind(void)
{
	for (uint32_t i = 0; i < MIN(streams_used, MAX_STREAMS); i++) {
		struct stream *stream = stream_at(i);

		if (stream) {
			stream->cursor = stream->wait_start = stream->lost_count = 0;
			stream->block = NULL;
			for (size_t page = 0; page < COUNTER_PAGES; page++)
				stream->counter_pages[page] = NULL;
		}
	}
}

void stream_disable_clock(void)
{
	blocks_count(COUNT_CLOCKLESS_PROCESSES);
	clock_disable();
	hook_state()->cursor = NULL;
	stop_tracing();
}

bool stream_may_read_clock(void)
{
	int setting = PR_TSC_ENABLE;

	kernel_call(SYS_prctl, PR_GET_TSC, &setting);
	if (setting == PR_TSC_SIGSEGV || clock_is_disabled())
		stream_disable_clock();
	return !clock_is_disabled();
}

uint64_t stream_now(void)
{
	return likely(uses_ticks && !clock_is_disabled()) ? arch_ticks() : clock_read(clock_id);
}

/*
 * Threads end unseen, so each new one looks at a few streams for one whose thread has gone. These
 * atomics only choose an owner, who then fills the stream anew.
 */
static struct stream *claim_stream(uint32_t tid)
{
	uint32_t used = shared_load(&streams_used);

	used = MIN(used, MAX_STREAMS);
	for (uint32_t tries = MIN(used, 4); tries; tries--) {
		struct stream *stream = stream_at(shared_add(&next_to_check, 1) % used);
		uint32_t owner = stream ? shared_load(&stream->tid) : 0;

		if (owner && kernel_call(SYS_tkill, owner, 0) == -ESRCH &&
		    shared_replace(&stream->tid, owner, tid))
			return stream;
	}
	if (used == MAX_STREAMS || (used = shared_add(&streams_used, 1)) >= MAX_STREAMS)
		return NULL;
	return make_stream_at(used);
}

static struct stream *begin_stream(struct stream *stream, uint32_t tid)
{
	if (!tid || !stream_may_read_clock())
		return NULL;
	if (!wiped->pid)
		identity_note_fork();
	if (stream || (stream = claim_stream(tid)))
		*stream = (struct stream){
			.ticket = this_thread->ticket,
			.pid = identity_pid(),
			.tid = tid,
		};
	return stream;
}

static struct stream *vm_child_stream(uint32_t tid)
{
	bool lasting = this_thread->shared_until == SHARED_FOR_EVER;
	struct stream *stream = this_thread->vm_child;

	if (stream && stream->tid == tid && (lasting || stream->ticket == this_thread->ticket))
		return stream;
	for (uint32_t i = 0; lasting && i < MIN(streams_used, MAX_STREAMS); i++)
		if (stream_at(i) && stream_at(i)->tid == tid)
			return this_thread->vm_child = stream_at(i);
	return this_thread->vm_child = begin_stream(NULL, tid);
}

static void resume_fast_path(void)
{
	this_thread->shared_until = 0;
	hook_state()->cursor = uses_ticks && this_thread->own ? &this_thread->own->cursor : NULL;
	hook_state()->counters = this_thread->own;
}

/* Where a seccomp filter refuses gettid(), the thread is taken to be the known one. */
static uint32_t current_tid(const struct stream *known)
{
	return identity_tid() ?: known ? known->tid : 0;
}

static struct stream *find_stream(uint64_t sp)
{
	uint32_t tid = current_tid(this_thread->own);

	if (!this_thread->own || !this_thread->own->tid) {
		uint64_t mask = signals_hold();

		if (!this_thread->own || !this_thread->own->tid) {
			this_thread->own = begin_stream(this_thread->own, tid);
			resume_fast_path();
		}
		signals_restore(mask);
		return this_thread->own;
	}
	if (this_thread->own->tid != tid)
		return vm_child_stream(tid);
	if (sp > this_thread->shared_until)
		resume_fast_path();
	return this_thread->own;
}

static inline struct stream *current_stream(uint64_t sp)
{
	const __typeof__(thread_streams) *thread = this_thread;
	struct stream *own = thread->own;

	return likely(own && own->tid && !thread->shared_until) ? own : find_stream(sp);
}

static void fill_first_header(const struct stream *stream, struct block_header *header)
{
	bool is_forked = !shared_exchange(&wiped->pid, wiped->pid ?: stream->pid);

	if (is_forked || stream->pid != wiped->pid) {
		if (is_forked && !kernel_call(SYS_getppid))
			blocks_note_foreign_ids();
		header->parent_pid = known_pid;
		known_pid = wiped->pid;
	}

	/* Another thread of a forked child may have had the first event. */
	if (header->parent_pid || stream->tid == stream->pid)
		header->ticket = stream->ticket;
	blocks_fill_header(header, BLOCK_FIRST);
	kernel_call(SYS_prctl, PR_GET_NAME, header->name);
}

static void fill(struct event *event, uint64_t time, uint64_t sp, uint32_t word)
{
	event->time_and_sp = (time & EVENT_FIELD_MASK) | sp << 48;
	event->sp_high = (uint32_t)(sp >> 16);
	shared_store(&event->word, word);
}

static size_t cells_left(uint64_t cursor)
{
	size_t offset = cursor % BLOCK_SIZE;

	return offset < BLOCK_HEADER_SIZE ? 0 : (BLOCK_SIZE - offset) / EVENT_SIZE;
}

static void add_note(struct stream *stream, enum event_note note, uint64_t time, uint64_t sp)
{
	fill((struct event *)stream->cursor, time, sp & EVENT_FIELD_MASK,
	     event_word(EVENT_NOTE, note));
	stream->cursor += EVENT_SIZE;
}

/* Call it before the block is linked, so that the recorder sees the gap before later events. */
static void add_gap_notes(struct stream *stream)
{
	if (stream->wait_start)
		add_note(stream, NOTE_WAIT, stream->wait_start, stream->wait_end);
	if (stream->lost_count)
		add_note(stream, NOTE_LOST, stream->lost_since, stream->lost_count);
	stream->wait_start = stream->lost_count = 0;
}

/* With signals held. */
static bool switch_block(struct stream *stream)
{
	uint32_t number = blocks_take();

	if (!number)
		return false;

	struct block *block = blocks_at(number), *old = stream->block;

	/* A sample borrows the thread's cursor, which a VM child would use too. */
	if (old && hook_state()->cursor == &stream->cursor)
		call_cost_sample(block);

	uint64_t cursor = stream->cursor; /* once, for stream_rewind() may come between */

	if (cells_left(cursor))
		fill((struct event *)cursor, 0, 0, event_word(EVENT_NOTE, NOTE_BLOCK_END));
	stream->block = block;
	stream->cursor = (uint64_t)block->cells;
	add_gap_notes(stream);
	if (old) {
		shared_store(&old->header.next, number);
		blocks_wake_recorder();
	} else {
		fill_first_header(stream, &block->header);
		blocks_announce(number);
	}
	return true;
}

/* If the stack is about to overflow, it should do so before signals are held. */
static __attribute__((noinline)) void probe_stack(void)
{
	volatile char room[512];

	room[0] = 0;
	(void)room[0];
}

static bool wait_for_block(struct stream *stream, struct wait *wait)
{
	uint64_t start = stream_now(), waited = wait->end_ns - wait->start_ns;
	bool is_worth_trying = blocks_wait(wait);

	waited = wait->end_ns - wait->start_ns - waited;
	if (waited) {
		shared_add(&blocks_pool()->counters[COUNT_WAITED_NS], waited);
		stream->wait_end = stream_now();
		stream->wait_start = stream->wait_start ?: start;
	}
	return is_worth_trying;
}

/* True if it is worth trying again. */
static bool find_room(struct stream *stream, uint64_t cursor, struct wait *wait)
{
	if (!blocks_have_reader()) {
		stop_tracing();
		return false;
	}
	if (blocks_have_run_out())
		return false;
	probe_stack();
	modules_follow_culls(blocks_pool());
	if (stream->tid != current_tid(stream)) {
		if (stream->tid) {
			blocks_count(COUNT_SHARED_THREAD_POINTERS);
			stream_expect_vm_child(SHARED_FOR_EVER);
		}
		return true;
	}

	uint64_t start = stream->block ? call_cost_begin_switch() : 0, mask = signals_hold();
	bool moved_on = stream->cursor != cursor || !stream->tid || switch_block(stream);

	signals_restore(mask);
	call_cost_end_switch(moved_on ? start : 0);
	return moved_on || wait_for_block(stream, wait);
}

/* The rest of the block is given up too, so that no smaller event precedes the NOTE_LOST. */
static void count_loss(struct stream *stream)
{
	blocks_count(blocks_wait_was_too_long() ? COUNT_DROPPED_EVENTS : COUNT_LOST_EVENTS);
	if (!stream || stream->lost_count++)
		return;

	uint64_t cursor = stream->cursor;

	stream->lost_since = stream_now();
	if (cells_left(cursor) &&
	    arch_swap_if_same(&stream->cursor, cursor, align_up(cursor, BLOCK_SIZE)))
		fill((struct event *)cursor, 0, 0, event_word(EVENT_NOTE, NOTE_BLOCK_END));
}

static bool reserve(struct draft *draft)
{
	/* A function has returned if its own return is being written. */
	uint64_t sp = draft->sp + (event_kind_of(draft->word) == EVENT_RETURN);
	struct wait wait = { .limit_factor = 1 };
	struct stream *stream = NULL;

	while (!shared_load(&is_paused) && !clock_is_disabled()) {
		if (!(stream = current_stream(event_kind_of(draft->word) == EVENT_NOTE ? 0 : sp)))
			break;

		uint64_t cursor = stream->cursor;

		if (unlikely(cells_left(cursor) < draft->cells)) {
			if (!find_room(stream, cursor, &wait))
				break;
		} else if (arch_swap_if_same(&stream->cursor, cursor,
					     cursor + draft->cells * EVENT_SIZE)) {
			draft->stream = stream;
			draft->event = (struct event *)cursor;
			return true;
		}
	}
	if (!is_paused && !clock_is_disabled() && blocks_have_reader())
		count_loss(stream);
	return false;
}

static void finish(const struct draft *draft, uint64_t time)
{
	fill(draft->event, time, draft->sp, draft->word);
	if (unlikely(draft->stream->cursor != (uint64_t)(draft->event + draft->cells)))
		stream_report_late(draft->event);
}

bool stream_try_write(uint32_t word, uint64_t sp)
{
	struct draft draft = { .cells = 1, .word = word, .sp = sp };

	if (!reserve(&draft))
		return false;
	finish(&draft, stream_now());
	return true;
}

void stream_note_lookup(bool begins)
{
	if (this_thread->own)
		stream_write(event_word(EVENT_NOTE, NOTE_LOOKUP), begins);
}

/* 0 if there is none, and none to wait for. */
static uint32_t take_counter_block(struct stream *stream)
{
	struct wait wait = { .limit_factor = 1 };
	uint32_t number = 0;

	while (!blocks_have_run_out() && !(number = blocks_take()) && wait_for_block(stream, &wait))
		continue;
	return number;
}

/* A signal's handler may add the same page meanwhile. The recorder then reads both blocks. */
static struct block *add_counter_page(struct stream *stream, uint32_t page)
{
	if (!blocks_have_reader()) {
		stop_tracing();
		return NULL;
	}

	uint32_t number = take_counter_block(stream);
	struct draft note = { .cells = 1,
			      .word = event_word(EVENT_NOTE, NOTE_COUNTERS),
			      .sp = (uint64_t)page << 32 | number };

	if (!number) {
		count_loss(stream);
		return NULL;
	}
	if (!reserve(&note)) {
		blocks_give_back(number);
		return NULL;
	}
	finish(&note, stream_now());
	return stream->counter_pages[page] = blocks_at(number);
}

void stream_count(uint32_t counter, uint64_t sp)
{
	uint32_t page = counter / BLOCK_COUNTERS;

	if (shared_load(&is_paused) || clock_is_disabled())
		return;

	struct stream *stream = current_stream(sp);
	struct block *block =
		stream ? stream->counter_pages[page] ?: add_counter_page(stream, page) : NULL;

	if (block)
		__atomic_fetch_add(&block->counters[counter % BLOCK_COUNTERS], 1, __ATOMIC_RELAXED);
	else if (!stream && !clock_is_disabled())
		count_loss(NULL);
}

void stream_report_late(const struct event *event)
{
	/* A loop, not a recursion: under a debugger's single steps, every event is late. */
	struct draft draft = { .cells = 1, .word = event_word(EVENT_NOTE, NOTE_LATE) };

	for (int tries = 0; tries < 4; tries++) {
		draft.sp = blocks_position(event);
		if (!reserve(&draft))
			return;
		fill(draft.event, stream_now(), draft.sp, draft.word);
		if (draft.stream->cursor == (uint64_t)(draft.event + 1))
			return;
		event = draft.event;
	}
}

/*
 * The fence keeps the payload's stores after the mark, for a signal handler that follows and for
 * the recorder, should this thread never go on.
 */
static void mark_pending(const struct draft *draft, uint32_t cells)
{
	shared_store(&draft->event->word, event_word(EVENT_PENDING, cells));
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

void *draft_open(struct draft *draft, uint32_t word, uint64_t sp, size_t room)
{
	*draft = (struct draft){ .cells = event_cells_for(room),
				 .word = word | EVENT_HAS_PAYLOAD,
				 .sp = sp };
	if (!reserve(draft))
		return NULL;
	mark_pending(draft, draft->cells);
	return ((struct event_payload *)(draft->event + 1))->bytes;
}

/* At each step, the cells that the pending mark does not cover are zero or someone else's. */
static void shrink(struct draft *draft, uint32_t cells)
{
	struct event *end = draft->event + draft->cells, *new_end = draft->event + cells;

	memset(new_end, 0, (size_t)(end - new_end) * EVENT_SIZE);
	mark_pending(draft, cells);
	if (arch_swap_if_same(&draft->stream->cursor, (uint64_t)end, (uint64_t)new_end))
		draft->cells = cells;
}

void draft_close(struct draft *draft, uint64_t time, size_t size)
{
	struct event_payload *payload = (struct event_payload *)(draft->event + 1);

	if (event_cells_for(size) < draft->cells)
		shrink(draft, event_cells_for(size));
	payload->cells = draft->cells;
	payload->size = (uint32_t)size;
	finish(draft, time);
}

void stream_write_note(enum event_note note, uint64_t sp, const void *payload, size_t size)
{
	uint32_t word = event_word(EVENT_NOTE, note);
	struct draft draft;
	void *place;

	if (!size) {
		stream_write(word, sp);
	} else if ((place = draft_open(&draft, word, sp, size))) {
		memcpy(place, payload, size);
		draft_close(&draft, stream_now(), size);
	}
}

void stream_expect_child(bool keeps_stack)
{
	uint64_t ticket = stream_now() & EVENT_FIELD_MASK;

	/* This also gives the parent its stream, before a VM child could take that place. */
	stream_write_note(NOTE_FORK, keeps_stack ? ticket : 0, NULL, 0);
	this_thread->ticket = ticket;
}

void stream_expect_vm_child(uint64_t sp)
{
	this_thread->shared_until = MAX(this_thread->shared_until, sp);
	hook_state()->cursor = NULL;
	hook_state()->counters = NULL;
	if (sp == SHARED_FOR_EVER)
		blocks_pool()->hide_key = 0; /* two threads would share one scope */
}

bool stream_may_be_vm_child(void)
{
	return this_thread->shared_until;
}
