/* The store is a file in memory that only grows, and has holes punched where old chunks were. */
#include <fcntl.h>

#include "trace/format/ring_parts.h"

#define FREEING_STEPS 16 /* in which the memory of a whole ring is given back */
#define FEWEST_TASKS_TO_SWEEP 64

struct ring {
	int fd;
	uint64_t size;
	VEC(struct chunk) chunks; /* by their last time: a recorder that lags writes out of turn */
	size_t oldest;            /* of the chunks that are kept */
	uint64_t kept_size, unfreed_size;
	uint64_t freed_until;
	uint64_t from, earlier_calls;
	struct bytes entries;
	VEC(struct ring_task) tasks; /* by id */
	size_t tasks_after_sweep;
	VEC(struct ring_cut *) cuts;
};

static void task_free(struct ring_task *task)
{
	vec_free(&task->start);
	vec_free(&task->end);
	vec_free(&task->stack);
}

static bool is_forgotten(const struct ring *ring, const struct ring_task *task)
{
	return task->end_time && task->end_time < ring->from;
}

static void sweep_tasks(struct ring *ring)
{
	size_t kept = 0;

	vec_for_each(task, &ring->tasks) {
		if (is_forgotten(ring, task))
			task_free(task);
		else
			ring->tasks.items[kept++] = *task;
	}
	ring->tasks.count = ring->tasks_after_sweep = kept;
}

static void take_entry(void *context, enum store_entry_type type, struct cursor entry)
{
	struct ring *ring = context;

	if (type != STORE_TASK && type != STORE_TASK_END) {
		bytes_add(&ring->entries, entry.at, cursor_left(&entry));
		return;
	}
	cursor_varint(&entry); /* its type */
	cursor_varint(&entry); /* and its size */

	uint32_t id = (uint32_t)cursor_varint(&entry);

	if (type == STORE_TASK) {
		if (ring->tasks.count >= MAX(2 * ring->tasks_after_sweep, FEWEST_TASKS_TO_SWEEP))
			sweep_tasks(ring);
		vec_push(&ring->tasks, { .id = id });
		bytes_add(&vec_last(&ring->tasks).start, entry.at, cursor_left(&entry));
		return;
	}

	struct ring_task *task = ring_task_find(ring->tasks.items, ring->tasks.count, id);

	bytes_add(&task->end, entry.at, cursor_left(&entry));

	uint64_t end_time = cursor_varint(&entry);

	task->end_time = MAX(task->end_time, end_time);
}

static uint64_t first_offset(const struct ring *ring)
{
	uint64_t offset = ring->chunks.count ? UINT64_MAX : 0;

	for (size_t i = ring->oldest; i < ring->chunks.count; i++)
		offset = MIN(offset, ring->chunks.items[i].body_offset);
	return offset;
}

static void give_memory_back(struct ring *ring)
{
	uint64_t needed = first_offset(ring);

	vec_for_each(cut, &ring->cuts)
		needed = MIN(needed, (*cut)->first_offset);
	ring->unfreed_size = 0;
	needed = align_down(needed, (uint64_t)sysconf(_SC_PAGESIZE));
	if (needed > ring->freed_until &&
	    !fallocate(ring->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		       (off_t)ring->freed_until, (off_t)(needed - ring->freed_until)))
		ring->freed_until = needed;
}

static uint64_t size_of(const struct chunk *chunk)
{
	return sizeof(struct store_chunk) + sizeof(chunk->index) + chunk->body_size;
}

static void drop_oldest(struct ring *ring)
{
	const struct chunk *chunk = &ring->chunks.items[ring->oldest++];

	ring->from = MAX(ring->from, chunk->index.last_time + 1);
	ring->earlier_calls += chunk->index.calls;
	ring->kept_size -= size_of(chunk);
	ring->unfreed_size += size_of(chunk);
	if (ring->oldest <= ring->chunks.count / 2)
		return;
	ring->chunks.count -= ring->oldest;
	memmove(ring->chunks.items, chunk + 1, ring->chunks.count * sizeof(*chunk));
	ring->oldest = 0;
}

static void take_chunk(void *context, const struct chunk *chunk)
{
	struct ring *ring = context;
	size_t place = ring->chunks.count;

	vec_push(&ring->chunks, *chunk);
	for (; place > ring->oldest &&
	       ring->chunks.items[place - 1].index.last_time > chunk->index.last_time;
	     place--)
		ring->chunks.items[place] = ring->chunks.items[place - 1];
	ring->chunks.items[place] = *chunk;
	ring->kept_size += size_of(chunk);
	while (ring->kept_size > ring->size && ring->oldest + 1 < ring->chunks.count)
		drop_oldest(ring);
	if (ring->unfreed_size > ring->size / FREEING_STEPS)
		give_memory_back(ring);
}

struct error *ring_new(uint64_t size, struct ring **out, struct store_writer **store)
{
	int fd;
	struct error *err = store_writer_create_in_memory(store, &fd);

	if (err)
		return err;
	*out = xmalloc(sizeof(**out));
	**out = (struct ring){ .fd = fd, .size = size };
	store_writer_listen(*store, (struct store_listener){ *out, take_entry, take_chunk });
	return NULL;
}

void ring_free(struct ring *ring)
{
	if (!ring)
		return;
	close(ring->fd);
	vec_for_each(task, &ring->tasks)
		task_free(task);
	vec_free(&ring->tasks);
	vec_free(&ring->chunks);
	vec_free(&ring->entries);
	vec_free(&ring->cuts);
	free(ring);
}

static struct bytes copy_of(const struct bytes *original)
{
	struct bytes copy = {};

	if (original->count)
		bytes_add(&copy, original->items, original->count);
	return copy;
}

struct ring_cut *ring_cut_new(struct ring *ring, uint64_t now)
{
	struct ring_cut *cut = xmalloc(sizeof(*cut));

	*cut = (struct ring_cut){ ring,
				  ring->fd,
				  first_offset(ring),
				  ring->from,
				  now,
				  ring->earlier_calls,
				  .entries = copy_of(&ring->entries) };
	sweep_tasks(ring);
	vec_for_each(task, &ring->tasks) {
		vec_push(&cut->tasks, { task->id, task->end_time, copy_of(&task->start),
					.end = copy_of(&task->end) });
		vec_for_each(function, &task->stack)
			vec_push(&vec_last(&cut->tasks).stack, *function);
	}
	for (size_t i = ring->oldest; i < ring->chunks.count; i++)
		vec_push(&cut->chunks, ring->chunks.items[i]);
	vec_push(&ring->cuts, cut);
	return cut;
}

static void add_stack(struct ring_task *task, const struct task_writer *writer)
{
	vec_for_each(frame, &writer->stack)
		vec_push(&task->stack, frame->function);
}

void ring_cut_add_stack(struct ring_cut *cut, const struct task_writer *writer)
{
	add_stack(ring_task_find(cut->tasks.items, cut->tasks.count, writer->index.task), writer);
}

void ring_keep_stack(struct ring *ring, const struct task_writer *writer, uint64_t now)
{
	struct ring_task *task =
		ring_task_find(ring->tasks.items, ring->tasks.count, writer->index.task);

	add_stack(task, writer);
	task->end_time = now;
}

void ring_cut_free(struct ring_cut *cut)
{
	struct ring *ring = cut->ring;

	for (size_t i = ring->cuts.count; i-- > 0;) {
		if (ring->cuts.items[i] == cut)
			ring->cuts.items[i] = ring->cuts.items[--ring->cuts.count];
	}
	give_memory_back(ring);
	vec_for_each(task, &cut->tasks)
		task_free(task);
	vec_free(&cut->tasks);
	vec_free(&cut->entries);
	vec_free(&cut->chunks);
	free(cut);
}
