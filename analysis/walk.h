/*
 * walk: the one iterator over a recording's calls. Views read calls through it.
 *
 * It reads the selected tasks, runs the filter, pairs exits with entries and hands each step to a
 * visitor. A task's steps are strictly nested. A stretch off the CPU is a frame of its own. Memory
 * grows only with the depth of calls and the number of tasks being read.
 *
 * The time of a call that -F, -N, -H or -D hides is still left out of its caller's self time. The
 * time of a call that -t drops becomes part of its caller's self time.
 */
#pragma once

#include "trace/call_cost.h"
#include "trace/filter/filter_rules.h"
#include "trace/record.h"
#include "trace/recording.h"

enum step_kind {
	STEP_ENTRY,
	STEP_EXIT,
	STEP_EVENT,
	STEP_LOST,       /* `id` records are missing here */
	STEP_MUTED,      /* an event that the options turn off */
	STEP_STILL_OPEN, /* with lists_open_frames: a frame that never closed, innermost first */
	STEP_SAMPLE,     /* for analysis/sample_steps.h only */
	STEP_COUNTED,    /* with wants_counted_calls: calls of function `id` that were not timed */
};

/* A frame that passed the filter. */
struct walk_frame {
	uint64_t entry_time;
	uint32_t function;
	uint32_t mark;     /* the visitor's own. It starts as its caller's, or 0 */
	uint32_t level;    /* its index among all open frames, for step_open_function() */
	uint8_t cause;     /* of its entry */
	bool is_recursive; /* a frame of the same function lies beneath */
	bool is_sampled;   /* with of_samples: only the sample knows of it, and no traced call */
};

struct walk_task {
	uint32_t id;
	int cpu;               /* where it last ran, or -1 */
	uint32_t unseen_depth; /* callers from before the task's first record, still open */
	const char *name;      /* at this moment */
};

/* The times of a closed frame. One that was open at the start of a range counts from there. */
struct call_times {
	uint64_t total, self;
	uint64_t off_cpu;                     /* of `total` */
	uint64_t total_removed, self_removed; /* the tracer's cost, which they do not include */
};

/* Valid during the visit. */
struct step {
	uint64_t time;
	uint64_t previous_time; /* of the task's record before, shown or not; or 0 */
	const struct walk_task *task;
	struct walk_frame *frame; /* entry, exit */
	const uint8_t *payload;
	uint32_t payload_size;
	uint32_t id;             /* a function, an event type or a count, as in struct record */
	uint32_t depth;          /* among the frames that passed the filter */
	uint32_t recorded_depth; /* among all */
	uint32_t event;          /* of a switch: the event type that it was made from */
	uint32_t place;          /* the function whose address and module go with the step */
	uint8_t kind;            /* enum step_kind */
	uint8_t cause;           /* enum frame_cause. FRAME_INHERITED: views print no line for it */
	bool is_switch;          /* the frame is a stretch off the CPU */
	bool is_call;            /* entry, exit: it adds one to the count of calls */
	bool is_timed;           /* exit: `times` count */
	bool is_unfinished;      /* exit: made up, because the task's records end here */
	bool is_in_stub; /* with of_samples: the sample caught a stub, as of a counted call */
	struct call_times times;         /* exit */
	uint64_t counted_calls;          /* STEP_COUNTED. Add them up with counts_sum() */
	const struct step_maker *maker;  /* for step_open_function() */
	const struct sampled_line *line; /* with of_samples: where the function was, or NULL */
};

/* False stops the walk. */
typedef bool step_visitor(void *context, const struct step *step);

/* The function of an open frame, shown or not, counted from the outermost. Not for exits. */
uint32_t step_open_function(const struct step *step, size_t index);

/* The loop of analysis/step_maker_plain.h, compiled with a visitor. */
struct step_maker;
typedef size_t plain_loop(struct step_maker *maker, const struct record *records, size_t count,
			  uint64_t limit);

/* Called now and then, in the caller's thread, and last with `done` at `total`. False stops. */
struct walk_watcher {
	bool (*watch)(void *context, uint64_t done, uint64_t total);
	void *context;
};

/* Zero walks everything, task after task. */
struct walk_options {
	const struct filter_rules *rules; /* or NULL */
	const bool *wanted_tasks;         /* by id, or NULL for all */
	uint64_t from, until;             /* inclusive; `until` is 0 for no limit */
	bool in_time_order;               /* merge the tasks */
	bool no_events, no_switches, no_preemptions;
	bool outside_events;      /* also those that happen outside any function */
	bool of_samples;          /* in place of the calls, each sample as a nest of calls */
	bool wants_counted_calls; /* without it, counts events make no step at all */
	bool wants_sync_events;   /* without it, those of trace/sync_event.h make no step */
	bool lists_open_frames;   /* rather than closing them */
	bool ends_at_last_record; /* open frames close there, not when their task ended */
	bool compensates;         /* take `cost` out of the times */
	struct call_cost cost;
	plain_loop *plain_loop; /* for speed: that of this walk's visitor, or NULL */
	struct walk_watcher watcher;
	struct walk_losses *losses; /* added to, or NULL */
};

/* Whether the options may leave out any call. */
static inline bool walk_is_filtered(const struct walk_options *options)
{
	return options->from || options->until || options->wanted_tasks ||
	       (options->rules && !filter_rules_keep_all(options->rules));
}

/* Adds one function of the recording to the rules. A walk needs that for each function. */
void walk_add_to_rules(struct filter_rules *rules, const struct recording *recording, uint32_t id);

struct walk_losses {
	uint64_t damaged_chunks, lost_records;
	uint64_t removed_ns;        /* the cost that the last walk took out */
	uint64_t undecidable_calls; /* that it left out; see trace/filter/counts_filter.h */
	bool has_shown_none;        /* no call passed the last walk's filter */
};

void walk(const struct recording *recording, const struct walk_options *options,
	  step_visitor *visit, void *context);

/*
 * For visitors that add up, and so need no order between calls: shares the work among `count`
 * threads, each with one of the contexts. A piece of a task begins with an entry that is no call
 * for each frame open there. The exit of such a frame comes last of all, with its whole times.
 */
void walk_in_parallel(const struct recording *recording, const struct walk_options *options,
		      step_visitor *visit, void *const *contexts, size_t count);

#define WALK_MOST_THREADS 16

/* How many threads are worth starting. */
size_t walk_thread_count(const struct recording *recording);
