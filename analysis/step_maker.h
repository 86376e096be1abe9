/*
 * step_maker: turns the records of one task, or of a piece of one, into the steps of a walk.
 *
 * It keeps two stacks: all open frames, from which it works out times, and the frames that pass the
 * filter, which the visitor sees. Only files in analysis/ may use it.
 */
#pragma once

#include "analysis/walk.h"
#include "trace/filter/scope_filter.h"
#include "utils/bytes.h"
#include "utils/map.h"

/* What the step makers of one thread share. */
struct walker {
	const struct recording *recording;
	const struct walk_options *options;
	step_visitor *visit;
	void *context;
	struct filter_switches *switches; /* NULL if everything passes the filter */
	bool is_stopped;
	struct call_cost cost;
	struct walk_losses losses;
	uint32_t *namesakes; /* by function. NULL when merging, since a relay's catalog grows */
	/* How many frames of a function are open: by namesake, or by task and namesake. */
	uint64_t *open_counts;
	struct map merged_open_counts;
};

struct timed_frame {
	uint64_t start_time;
	uint64_t callee_time, off_cpu;
	uint64_t removed; /* from its callees' times */
	uint64_t owed;    /* by its self time, for tracing its callees; see COST_BITS */
	uint32_t function;
	uint8_t cause;
	bool is_stated; /* its times are in maker->stated */
};

struct timed_frames {
	struct timed_frame *items;
	size_t count, capacity;
};

/* A frame that was opened in an earlier piece and closed in this one. */
struct spanning_frame {
	struct timed_frame part; /* what this piece adds to it */
	uint64_t exit_time;
	bool is_shown;
	struct step step; /* without its times and pointers */
	struct walk_frame frame;
};

struct step_maker {
	struct walker *walker;
	struct walk_task task;
	struct scope_filter *scope_filter; /* or NULL */
	struct timed_frames frames;
	VEC(struct walk_frame) shown;
	struct step step; /* being made */
	uint64_t last_time;
	uint64_t last_counts_time; /* counts events do not set last_time */

	/* Until its first record in range, a step maker follows its stacks and delivers nothing. */
	bool is_in_range;
	bool is_later_piece;
	size_t initial_entries; /* of a later piece, still to come */
	size_t earlier_frames;  /* open frames that an earlier piece began */
	VEC(struct spanning_frame) spanning_frames;

	struct {
		bool is_open, is_shown, is_muted, is_lookup;
		struct walk_frame frame;
	} off_cpu;
	struct stated_frame stated;
	struct bytes name;
};

void walker_init(struct walker *walker, const struct recording *recording,
		 const struct walk_options *options, bool merges);
void walker_free(struct walker *walker);

/* `initial_depth` is that of the first chunk of a later piece. */
void step_maker_init(struct step_maker *maker, struct walker *walker, uint32_t task,
		     bool is_later_piece, size_t initial_depth);
void step_maker_free(struct step_maker *maker);

/* Takes records up to time `limit`, and returns how many. */
size_t step_maker_take(struct step_maker *maker, const struct record *records, size_t count,
		       uint64_t limit);

/* Ends a piece. If the task is off its CPU, that stretch ends at `time`. */
void step_maker_pause(struct step_maker *maker, uint64_t time);

/* Closes or lists the frames that are open at the end of the task or of the range. */
void step_maker_finish(struct step_maker *maker);

/* The times of a frame that closes at `time`. They are added to its caller, if it has one. */
static inline struct call_times timed_frame_close(const struct timed_frame *frame, uint64_t time,
						  struct timed_frame *caller, struct call_cost cost)
{
	uint64_t total = MAX(time - frame->start_time, frame->callee_time);
	uint64_t self = total - frame->callee_time, owed = frame->owed + cost.inner;
	uint64_t taken = call_cost_take(cost, &owed, self), removed = frame->removed + taken;

	if (caller) {
		caller->callee_time += total;
		caller->off_cpu += frame->off_cpu;
		caller->removed += removed;
		caller->owed += owed + cost.outer;
	}
	return (struct call_times){ total - removed, self - taken, frame->off_cpu, removed, taken };
}
