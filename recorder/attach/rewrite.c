#include "recorder/attach/rewrite.h"

#include <errno.h>

#include "binary/process/cut_call.h"
#include "utils/sort.h"

/* A copy of pages that follow each other. */
struct run {
	uint64_t start, end;
	uint8_t *bytes; /* NULL if they cannot be read */
};

/* It changes its copy of the code, and writes whole pages back, which keeps the pause short. */
struct outside_writer {
	struct code_writer writer;
	struct target *target;
	VEC(struct run) runs; /* by address */

	/* For the next flush. */
	VEC(const struct code_change *) pending;
	struct map moves; /* from an island to its target */
};

static uint64_t page_size(void)
{
	return (uint64_t)getpagesize();
}

static void find_runs(struct outside_writer *outside, const struct order_outcome *orders)
{
	__typeof__(outside->runs) *runs = &outside->runs;
	size_t kept = 0;

	vec_for_each(change, &orders->changes) {
		struct run run = { align_down(change->address, page_size()),
				   align_up(change->address + change->size, page_size()), NULL };

		if (change->stage != STAGE_FLAG &&
		    (!runs->count || vec_last(runs).start != run.start ||
		     vec_last(runs).end < run.end))
			vec_push(runs, run);
	}
	sort_by_leading_key(runs->items, runs->count, sizeof(*runs->items));
	vec_for_each(run, runs) {
		if (kept && run->start <= runs->items[kept - 1].end)
			runs->items[kept - 1].end = MAX(runs->items[kept - 1].end, run->end);
		else
			runs->items[kept++] = *run;
	}
	runs->count = kept;
}

static void read_runs(struct outside_writer *outside)
{
	vec_for_each(run, &outside->runs) {
		run->bytes = run->bytes ?: xmalloc(run->end - run->start);
		if (!process_read(outside->target->halt.memory, run->start, run->bytes,
				  run->end - run->start))
			free(take_pointer(run->bytes));
	}
}

/* Our copy of a change's bytes, or NULL. */
static uint8_t *copy_of(const struct outside_writer *outside, const struct code_change *change)
{
	size_t count = sort_count_up_to(outside->runs.items, outside->runs.count,
					sizeof(struct run), change->address);
	const struct run *run = count ? &outside->runs.items[count - 1] : NULL;

	if (!run || !run->bytes || change->address + change->size > run->end)
		return NULL;
	return run->bytes + (change->address - run->start);
}

/* Writes only the bytes that differ, with one ptrace() call. They must fit in a word. */
static bool write_at_once(const struct target *target, uint64_t address, const uint8_t *bytes,
			  size_t size)
{
	uint8_t now[CODE_CHANGE_ROOM];
	uint64_t word;
	size_t first = 0;

	if (!process_read(target->halt.memory, address, now, size))
		return false;
	while (first < size && now[first] == bytes[first])
		first++;
	while (size > first && now[size - 1] == bytes[size - 1])
		size--;
	if (first == size)
		return true;

	/* The word may not reach into a page that the change leaves alone. */
	uint64_t start = MIN(address + first, align_up(address + size, page_size()) - sizeof(word));

	if (address + size > start + sizeof(word) ||
	    !process_read(target->halt.memory, start, &word, sizeof(word)))
		return false;
	memcpy((uint8_t *)&word + (address + first - start), bytes + first, size - first);
	return halt_write_word(&target->halt, start, word);
}

/* Pages that follow each other go in one system call. */
static bool write_pages(const struct outside_writer *outside, const struct map *pages)
{
	const uint64_t page = page_size();

	vec_for_each(run, &outside->runs) {
		for (uint64_t start = run->start, end; start < run->end; start = end + page) {
			for (end = start; end < run->end && map_find(pages, end);)
				end += page;
			if (end > start &&
			    !process_write(outside->target->halt.memory, start,
					   run->bytes + (start - run->start), end - start))
				return false;
		}
	}
	return true;
}

static bool write_alone(const struct outside_writer *outside, const struct code_change *change)
{
	return write_at_once(outside->target, change->address, copy_of(outside, change),
			     change->size);
}

/*
 * The tool may be killed between any two pages, so a change that spans two is written alone, and
 * first. So is every change, where proc_mem.force_override keeps /proc from writing to code.
 */
static bool write_pending(const struct outside_writer *outside)
{
	auto_cleanup(map_free) struct map pages = {};
	bool is_whole = true;

	vec_for_each(each, &outside->pending) {
		const struct code_change *change = *each;

		if (change->address % page_size() + change->size <= page_size())
			map_insert(&pages, align_down(change->address, page_size()));
		else if (!write_alone(outside, change))
			return false;
	}
	if (!pages.count || write_pages(outside, &pages))
		return true;
	vec_for_each(change, &outside->pending)
		is_whole &= write_alone(outside, *change);
	return is_whole;
}

static void move_threads(struct outside_writer *outside)
{
	struct target *target = outside->target;
	auto_vec struct bytes stack = {};

	vec_for_each(thread, &target->halt.threads) {
		target_read_stack(target, thread, &stack);
		rewrite_move_thread(target, thread, &stack, &outside->moves);
	}
	map_free(&outside->moves);
}

static long last_error(void)
{
	return -(errno ?: EIO);
}

/* A flag lies among libmcount's data, of which no copy is made or written back. */
static bool read_change(struct code_writer *writer, const struct code_change *change, uint8_t *out)
{
	const struct outside_writer *outside = (const struct outside_writer *)writer;

	if (change->stage == STAGE_FLAG)
		return process_read(outside->target->halt.memory, change->address, out,
				    change->size);

	const uint8_t *copy = copy_of(outside, change);

	if (copy)
		memcpy(out, copy, change->size);
	return copy;
}

static long write_change(struct code_writer *writer, const struct code_change *change,
			 const uint8_t *bytes)
{
	struct outside_writer *outside = (struct outside_writer *)writer;
	int memory = outside->target->halt.memory;

	if (change->stage == STAGE_FLAG)
		return process_write(memory, change->address, bytes, change->size) ? 0
										   : last_error();

	uint8_t *copy = copy_of(outside, change);

	if (!copy)
		return -ESTALE;
	memcpy(copy, bytes, change->size);
	vec_push(&outside->pending, change);
	return 0;
}

static void vacate(struct code_writer *writer, const struct code_change *island)
{
	*map_insert(&((struct outside_writer *)writer)->moves, island->address) =
		island->address + (uint64_t)island->island_jump;
}

static long flush(struct code_writer *writer)
{
	struct outside_writer *outside = (struct outside_writer *)writer;

	if (outside->moves.count)
		move_threads(outside);

	long error = write_pending(outside) ? 0 : last_error();

	outside->pending.count = 0;
	if (error)
		read_runs(outside); /* the copy has changes that the process lacks */
	return error;
}

static struct outside_writer writer_open(struct target *target, const struct order_outcome *orders)
{
	struct outside_writer outside = { { read_change, write_change, vacate, flush },
					  .target = target };

	find_runs(&outside, orders);
	read_runs(&outside);
	return outside;
}

static void writer_close(struct outside_writer *outside)
{
	vec_for_each(run, &outside->runs)
		free(run->bytes);
	vec_free(&outside->runs);
	vec_free(&outside->pending);
}

bool rewrite_apply(struct target *target, const struct order_outcome *orders)
{
	struct outside_writer outside = writer_open(target, orders);
	long error =
		transaction_apply(&outside.writer, orders->changes.items, orders->changes.count);

	writer_close(&outside);
	errno = (int)-error;
	return !error;
}

void rewrite_take_back(struct target *target, const struct order_outcome *orders)
{
	struct outside_writer outside = writer_open(target, orders);

	transaction_revert(&outside.writer, orders->changes.items, orders->changes.count);
	writer_close(&outside);
}

void rewrite_move_thread(struct target *target, struct halted_thread *thread,
			 const struct bytes *stack, const struct map *moves)
{
	const uint64_t *to = map_find(moves, arch_thread_pc(&thread->state));
	uint64_t sp = arch_thread_sp(&thread->state), word;

	if (to) {
		arch_thread_move(&thread->state, *to);
		cut_call_arrange(&target->halt, thread);
	}
	for (size_t at = 0; at + sizeof(word) <= stack->count; at += sizeof(word)) {
		memcpy(&word, stack->items + at, sizeof(word));
		to = map_find(moves, word);
		if (to && arch_is_interrupted_pc(stack->items, at, stack->count))
			process_write(target->halt.memory, sp + at, to, sizeof(*to));
	}
}
