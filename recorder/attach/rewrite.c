#include "recorder/attach/rewrite.h"

#include <errno.h>

#include "binary/process/cut_call.h"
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

		if (change->stage != STAGE_FLAG && change->size <= CODE_CHANGE_ROOM &&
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
		if (!process_read(target->halt.memory, run->start, run->bytes,
				  run->end - run->start))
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

/* Writes the bytes that differ, which are few enough, in one system call. */
static bool write_at_once(const struct target *target, uint64_t address, const uint8_t *bytes,
			  size_t size)
{
	const uint64_t page = (uint64_t)getpagesize();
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
	uint64_t start = MIN(address + first, align_up(address + size, page) - sizeof(word));

	if (address + size > start + sizeof(word) ||
	    !process_read(target->halt.memory, start, &word, sizeof(word)))
		return false;
	memcpy((uint8_t *)&word + (address + first - start), bytes + first, size - first);
	return halt_write_word(&target->halt, start, word);
}

/* Pages that follow each other go in one call. */
static bool write_pages(const struct target *target, const struct runs *runs,
			const struct map *pages)
{
	const uint64_t page = (uint64_t)getpagesize();

	vec_for_each(run, runs) {
		for (uint64_t start = run->start, end; start < run->end; start = end + page) {
			for (end = start; end < run->end && map_find(pages, end);)
				end += page;
			if (end > start &&
			    !process_write(target->halt.memory, start,
					   run->bytes + (start - run->start), end - start))
				return false;
		}
	}
	return true;
}

/*
 * The tool may be killed between any two pages, so a change that spans two goes by itself. So does
 * each, where proc_mem.force_override keeps /proc from writing to code. `places` has bytes_of().
 */
static bool write_stage(const struct target *target, const struct order_outcome *orders,
			const struct runs *runs, uint8_t **places, enum change_stage stage,
			bool is_undoing)
{
	const uint64_t page = (uint64_t)getpagesize();
	auto_cleanup(map_free) struct map pages = {};
	bool is_whole = true;

	for (size_t i = 0; i < orders->changes.count; i++) {
		const struct code_change *change = &orders->changes.items[i];

		if (change->stage != stage || !places[i])
			continue;
		memcpy(places[i], is_undoing ? change->before : change->after, change->size);
		if (change->address % page + change->size <= page)
			map_insert(&pages, align_down(change->address, page));
		else if (!write_at_once(target, change->address, places[i], change->size))
			return false;
	}
	if (write_pages(target, runs, &pages))
		return true;
	for (size_t i = 0; i < orders->changes.count; i++)
		if (orders->changes.items[i].stage == stage && places[i])
			is_whole &= write_at_once(target, orders->changes.items[i].address,
						  places[i], orders->changes.items[i].size);
	return is_whole;
}

static uint8_t **find_places(const struct order_outcome *orders, const struct runs *runs)
{
	uint8_t **places = xcalloc(orders->changes.count + 1, sizeof(*places));

	for (size_t i = 0; i < orders->changes.count; i++)
		if (orders->changes.items[i].stage != STAGE_FLAG)
			places[i] = bytes_of(runs, &orders->changes.items[i]);
	return places;
}

static void write_flags(const struct target *target, const struct order_outcome *orders, bool value)
{
	vec_for_each(change, &orders->changes)
		if (change->stage == STAGE_FLAG)
			process_write(target->halt.memory, change->address, &value, sizeof(value));
}

bool rewrite_apply(struct target *target, const struct order_outcome *orders)
{
	auto_cleanup(free_runs) struct runs runs = {};
	enum change_stage stage = STAGE_ISLAND;

	read_runs(target, orders, &runs);

	auto_free uint8_t **places = find_places(orders, &runs);

	errno = ESTALE;
	for (size_t i = 0; i < orders->changes.count; i++)
		if (orders->changes.items[i].stage != STAGE_FLAG && !places[i])
			return false;
	write_flags(target, orders, true);
	while (stage < STAGE_COUNT && write_stage(target, orders, &runs, places, stage, false))
		stage++;
	if (stage == STAGE_COUNT)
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

	auto_free uint8_t **places = find_places(orders, &runs);

	/* Whatever still leads to an island needs it. */
	for (enum change_stage stage = STAGE_ENTRY; stage > STAGE_FLAG; stage--)
		if (!write_stage(target, orders, &runs, places, stage, true))
			return;
	write_flags(target, orders, false);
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
