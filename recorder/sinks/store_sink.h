/*
 * store_sink: the sink that packs a recording into a store_writer, and so serves a file, the
 * network and, by way of ring_sink.h, the ring. It takes threads.
 */
#pragma once

#include "trace/format/ring.h"
#include "trace/sink.h"

struct stored_task {
	struct task_writer writer;
	struct store_sink *owner;
	size_t place; /* among the owner's tasks */
};

struct store_sink {
	struct sink sink;
	struct store_writer *store;      /* the caller's to close, after every task has ended */
	struct ring *ring;               /* whose store that is, or NULL */
	VEC(struct stored_task *) tasks; /* that have not ended */
	uint64_t next_flush;
};

void store_sink_start(struct store_sink *sink, struct store_writer *store, struct ring *ring);
void store_sink_free(struct store_sink *sink);
