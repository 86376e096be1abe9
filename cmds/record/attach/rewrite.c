#include "cmds/record/attach/rewrite.h"

#include <errno.h>

#include "utils/sort.h"

/* Pages that follow each other, to be read and written in one system call each. */
struct run {
	uint64_t start, end;
	uint8_t *bytes; /* NULL if they cannot be read */
};

struct runs {
	struct run *items;
	size_t count, capacity;
};

static void free_runs(struct runs *runs)
{
	vec_for_each(run, runs)
		free(run->bytes);
	vec_free(runs);
}

static void read_runs(const struct target *target, const struct order_outcome *orders,
		      struct runs *runs)
{
	const uint64_t page = (uint64_t)getpagesize();
	size_t kept = 0;

	vec_for_each(change, &orders->changes) {
		struct run run = { align_down(change->address, page),
				   align_up(change->address + change->size, page), NULL };

		if (!change->is_flag && change->size <= CODE_CHANGE_ROOM &&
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
	vec_for_each(run, runs) {
		run->bytes = xmalloc(run->end - run->start);
		if (!process_read(target->memory, run->start, run->bytes, run->end - run->start))
			free(take_pointer(run->bytes));
	}
}

/* Our copy of a change's bytes, or NULL if they are not what they should be. */
static uint8_t *bytes_of(const struct runs *runs, const struct code_change *change)
{
	size_t count =
		sort_count_up_to(runs->items, runs->count, sizeof(struct run), change->address);
	const struct run *run = count ? &runs->items[count - 1] : NULL;

	if (!run || !run->bytes || change->size > CODE_CHANGE_ROOM ||
	    change->address + change->size > run->end)
		return NULL;

	uint8_t *bytes = run->bytes + (change->address - run->start);

	for (size_t i = 0; i < change->size; i++)
		if (bytes[i] != change->before[i] && bytes[i] != change->after[i])
			return NULL;
	return bytes;
}

static bool write_runs(const struct target *target, const struct runs *runs)
{
	bool is_whole = true;

	vec_for_each(run, runs)
		if (run->bytes)
			is_whole &= process_write(target->memory, run->start, run->bytes,
						  run->end - run->start);
	return is_whole;
}

static void write_flags(const struct target *target, const struct order_outcome *orders, bool value)
{
	vec_for_each(change, &orders->changes)
		if (change->is_flag)
			process_write(target->memory, change->address, &value, sizeof(value));
}

bool rewrite_apply(struct target *target, const struct order_outcome *orders)
{
	auto_cleanup(free_runs) struct runs runs = {};
	auto_free uint8_t **places = xcalloc(orders->changes.count + 1, sizeof(*places));
	const struct code_change *changes = orders->changes.items;

	read_runs(target, orders, &runs);
	errno = ESTALE;
	for (size_t i = 0; i < orders->changes.count; i++)
		if (!changes[i].is_flag && !(places[i] = bytes_of(&runs, &changes[i])))
			return false;
	for (size_t i = 0; i < orders->changes.count; i++)
		if (places[i])
			memcpy(places[i], changes[i].after, changes[i].size);
	write_flags(target, orders, true);
	if (write_runs(target, &runs))
		return true;

	int failure = errno;

	rewrite_take_back(target, orders);
	errno = failure;
	return false;
}

/* Whoever is about to take such a jump would run the padding that comes back in its place. */
static void clear_islands(struct target *target, const struct order_outcome *orders,
			  const struct runs *runs)
{
	auto_cleanup(map_free) struct map moves = {};
	auto_vec struct bytes stack = {};

	vec_for_each(change, &orders->changes) {
		const uint8_t *bytes = change->island_jump ? bytes_of(runs, change) : NULL;

		if (bytes && !memcmp(bytes, change->after, change->size))
			*map_insert(&moves, change->address) =
				change->address + (uint64_t)change->island_jump;
	}
	if (!moves.count)
		return;
	vec_for_each(thread, &target->halt.threads) {
		target_read_stack(target, thread, &stack);
		rewrite_move_thread(target, thread, &stack, &moves);
	}
}

void rewrite_take_back(struct target *target, const struct order_outcome *orders)
{
	auto_cleanup(free_runs) struct runs runs = {};

	read_runs(target, orders, &runs);
	clear_islands(target, orders, &runs);
	for (size_t i = orders->changes.count; i--;) {
		const struct code_change *change = &orders->changes.items[i];
		uint8_t *bytes = change->is_flag ? NULL : bytes_of(&runs, change);

		if (bytes)
			memcpy(bytes, change->before, change->size);
	}
	write_runs(target, &runs);
	write_flags(target, orders, false);
}

void rewrite_move_thread(const struct target *target, struct halted_thread *thread,
			 const struct bytes *stack, const struct map *moves)
{
	const uint64_t *to = map_find(moves, arch_thread_pc(&thread->state));
	uint64_t sp = arch_thread_sp(&thread->state), word;

	if (to) {
		arch_thread_move(&thread->state, *to);
		halted_store(thread->tid, &thread->state);
	}
	for (size_t at = 0; at + sizeof(word) <= stack->count; at += sizeof(word)) {
		memcpy(&word, stack->items + at, sizeof(word));
		to = map_find(moves, word);
		if (to && arch_is_interrupted_pc(stack->items, at, stack->count))
			process_write(target->memory, sp + at, to, sizeof(*to));
	}
}
