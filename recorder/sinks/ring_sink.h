/*
 * ring_sink: the flight recorder. Calls go to a ring in memory, and reach a file only in a
 * snapshot.
 *
 * Each snapshot is written by a thread of its own, so the recorder and the program go on.
 */
#pragma once

#include "recorder/sinks/store_sink.h"

/* Runs in the snapshot's thread, when it is written. It takes the error over. */
typedef void snapshot_ending(void *context, struct error *err);

struct ring_sink {
	struct store_sink stored;
	const char *directory; /* triggered snapshots go to DIRECTORY.1 and so on */
	unsigned most_triggered, triggered_count;
	VEC(struct snapshot *) snapshots; /* that are being written */
};

struct error *ring_sink_start(struct ring_sink *sink, uint64_t size, const char *directory,
			      unsigned most_triggered);

/* Waits for the snapshots. Zero may be freed too. */
void ring_sink_free(struct ring_sink *sink);

/* Takes the store over. All records up to `now` must have reached the sink. */
void ring_sink_take_snapshot(struct ring_sink *sink, uint64_t now, struct store_writer *store,
			     snapshot_ending *ending, void *context);
void ring_sink_take_triggered(struct ring_sink *sink, uint64_t now);

/* Frees what finished snapshots have held on to. */
void ring_sink_collect(struct ring_sink *sink);

/* After the last entry: writes the last snapshot, and closes `store`. */
struct error *ring_sink_finish(struct ring_sink *sink, uint64_t now, struct store_writer *store);
