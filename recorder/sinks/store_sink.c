#include "recorder/sinks/store_sink.h"

#include "utils/clock.h"

#define FLUSH_CATALOG_NS (50 * NS_PER_MS)

static void add_entry(struct sink *sink, enum store_entry_type type, struct cursor fields)
{
	store_writer_add_encoded(((struct store_sink *)sink)->store, type, fields);
}

static void *begin_task(struct sink *untyped, const struct sink_task *start)
{
	struct store_sink *sink = (struct store_sink *)untyped;
	struct stored_task *task = xmalloc(sizeof(*task));

	*task = (struct stored_task){ .owner = sink, .place = sink->tasks.count };
	task_writer_open(&task->writer, sink->store, start->id);
	vec_push(&sink->tasks, task);
	return task;
}

static struct task_writer *writer_of(void *task)
{
	return &((struct stored_task *)task)->writer;
}

static void take(void *task, const struct record *record)
{
	task_writer_add(writer_of(task), record);
}

static void flush_task(void *task)
{
	task_writer_flush(writer_of(task));
}

static void end_task(void *untyped, uint64_t now)
{
	auto_free struct stored_task *task = untyped;
	struct store_sink *sink = task->owner;
	struct stored_task *last = sink->tasks.items[--sink->tasks.count];

	/* A thread that ends inside a call may have sat there since before the ring's oldest. */
	if (sink->ring && task->writer.stack.count)
		ring_keep_stack(sink->ring, &task->writer, now);
	task_writer_close(&task->writer);
	sink->tasks.items[last->place = task->place] = last;
}

static bool tick(struct sink *untyped, const struct sink_progress *progress)
{
	struct store_sink *sink = (struct store_sink *)untyped;

	if (progress->now >= sink->next_flush) {
		store_writer_flush_catalog(sink->store);
		sink->next_flush = progress->now + FLUSH_CATALOG_NS;
	}
	return !store_writer_failure(sink->store) && !store_writer_is_full(sink->store);
}

void store_sink_start(struct store_sink *sink, struct store_writer *store, struct ring *ring)
{
	static const struct sink_operations operations = {
		.add_entry = add_entry,
		.begin_task = begin_task,
		.take = take,
		.writer_of = writer_of,
		.flush_task = flush_task,
		.end_task = end_task,
		.tick = tick,
	};

	*sink = (struct store_sink){ { &operations, .takes_threads = true }, store, .ring = ring };
}

void store_sink_free(struct store_sink *sink)
{
	vec_free(&sink->tasks);
}
