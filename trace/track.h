/* track: a lane with the reader that feeds it. For trace/walk*.c only. */
#pragma once

#include <stdatomic.h>

#include "trace/lane.h"
#include "trace/sifter.h"

/* What all the tracks of a walk share, from any thread. */
struct walk_progress {
	uint64_t total;
	atomic_uint_fast64_t done, damaged_chunks;
	atomic_bool is_cancelled;
};

/* Tells the watcher that the walk is over, and adds up what it missed. */
void walk_progress_finish(const struct walk_progress *progress, const struct walk_options *options,
			  const struct walk_losses *found);

struct track {
	struct task_slice slice;
	bool is_later_piece;
	struct walk_progress *progress;
	struct lane lane;      /* valid once the track has run */
	struct sifter *sifter; /* while it runs */
	const struct record *records;
	size_t record_count;
	uint64_t reported;  /* how much of the reader's progress has been added */
	uint64_t next_time; /* no record of the track is earlier */
	bool has_started, has_ended;
};

struct tracks {
	struct track *items;
	size_t count, capacity;
};

/* Appends a track for each wanted task that has records in range, cut in `most_pieces` at most. */
void tracks_plan(const struct recording *recording, const struct walk_options *options,
		 size_t most_pieces, struct walk_progress *progress, struct tracks *out);

/* Runs until the track ends, the walk stops or the next record is later than `limit`. */
void track_run(struct track *track, struct walker *walker, struct unpacker *unpacker,
	       uint64_t limit);

void track_free(struct track *track);

/* Whether what is shown of one task depends on what another did before. */
bool tracks_interact(const struct walk_options *options);
