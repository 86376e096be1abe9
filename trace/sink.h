/*
 * sink: where a recorder puts what it records: a file, a ring, the network, a script or a live
 * view.
 *
 * A sink gets each entry of the catalog before any record that refers to it, and each task's
 * records strictly nested and in time order. The recorder reads no events while it waits for a
 * sink. All calls come from the recorder's own thread, unless the sink sets `takes_threads`.
 */
#pragma once

#include "trace/call_cost.h"
#include "trace/format/store_format.h"
#include "trace/record.h"
#include "utils/cursor.h"

/* One thread within one program image, as its STORE_TASK entry has it. */
struct sink_task {
	uint64_t time;
	uint32_t id, session, tid;
	uint32_t pid; /* as the recorder sees it, if that is known */
	const char *name;
};

/* The records up to `now` have been delivered. */
struct sink_progress {
	uint64_t now;
	struct call_cost cost; /* as measured so far */
};

struct sink;
struct task_writer;

/* `task` is what `begin_task` returned. `start`, `writer_of` and `flush_task` may be missing. */
struct sink_operations {
	/* The program has been forked, and inherits nothing of what happens from here on. */
	struct error *(*start)(struct sink *sink);

	void (*add_entry)(struct sink *sink, enum store_entry_type type, struct cursor fields);
	void *(*begin_task)(struct sink *sink, const struct sink_task *task);
	void (*take)(void *task, const struct record *record);

	/* For a sink whose `take` only adds to a writer. The recorder may then add to it directly.
	 */
	struct task_writer *(*writer_of)(void *task);

	/* The task has been quiet for a while, so what is held back should be passed on. */
	void (*flush_task)(void *task);

	/* `now` is when the recorder learnt of the end. The STORE_TASK_END entry follows. */
	void (*end_task)(void *task, uint64_t now);

	/* Called every 10 ms or sooner. False ends the tracing. */
	bool (*tick)(struct sink *sink, const struct sink_progress *progress);
};

struct sink {
	const struct sink_operations *operations;
	bool wants_time_order;  /* between tasks */
	bool wants_sleep_early; /* a switch off the CPU, before the thread wakes */
	bool takes_threads;     /* `add_entry` and `take` may run at once, for different tasks */
};

#define MOST_SINKS 3

struct sinks {
	struct sink *items[MOST_SINKS];
	size_t count;
};

static inline void sinks_add(struct sinks *sinks, struct sink *sink)
{
	sinks->items[sinks->count++] = sink;
}
