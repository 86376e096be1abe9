/*
 * slice_walk: walks one slice of a task, which is a run of its chunks.
 *
 * It joins a filtered reader to a step maker, and can stop at a given time and go on later. One
 * thread at a time may run it. Only walk.c and walk_parallel.c use it.
 */
#pragma once

#include <stdatomic.h>

#include "analysis/filtered_reader.h"
#include "analysis/step_maker.h"

/*
 * Shared by all threads of a walk. Each thread adds to the counts and polls `is_cancelled` in
 * report_progress(). They guard no other memory. walk_progress_finish() reads the final counts
 * after pthread_join() in walk_parallel.c.
 */
struct walk_progress {
	uint64_t total;
	atomic_uint_fast64_t done, damaged_chunks;
	atomic_bool is_cancelled;
};

/* Tells the watcher that the walk is over, and adds what was lost to the options' losses. */
void walk_progress_finish(const struct walk_progress *progress, const struct walk_options *options,
			  const struct walk_losses *found);

struct slice_walk {
	struct task_slice slice;
	bool is_later_piece;
	struct walk_progress *progress;
	struct step_maker maker;          /* valid once the slice walk has run */
	struct filtered_reader *filtered; /* while it runs */
	const struct record *records;
	size_t record_count;
	uint64_t reported;  /* how much of the reader's progress has been added */
	uint64_t next_time; /* no record of the slice walk is earlier */
	bool has_started, has_ended;
};

struct slice_walks {
	struct slice_walk *items;
	size_t count, capacity;
};

/* Appends up to `most_pieces` slice walks for each wanted task that has records in range. */
void slice_walks_plan(const struct recording *recording, const struct walk_options *options,
		      size_t most_pieces, struct walk_progress *progress, struct slice_walks *out);

/* Runs until the slice walk ends, the walk stops or the next record is later than `limit`. */
void slice_walk_run(struct slice_walk *slice_walk, struct walker *walker, struct unpacker *unpacker,
		    uint64_t limit);

void slice_walk_free(struct slice_walk *slice_walk);

/* Whether what is shown of one task depends on what another did before. */
bool slice_walks_interact(const struct walk_options *options);
