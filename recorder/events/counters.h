/*
 * counters: reads the counters of the calls that stubs count, and stores them as counts events.
 *
 * For a budget it also adds up the load: every function's calls and the CPU time of the processes.
 * All but counters_tally_timed() is for the recorder's own thread.
 */
#pragma once

#include "utils/vec.h"
#include "wire/event.h"

struct counter_page {
	uint32_t block, first; /* the number of its first counter */
	VEC(uint64_t) seen;    /* the values that have been stored */
};

struct thread_counters {
	VEC(struct counter_page) pages;
	VEC(uint32_t) timed; /* calls by function, since the last collection. Only for the load */
};

struct function_load {
	uint64_t timed, counted, hidden;
};

/* Since its reader last emptied it. */
struct load {
	VEC(struct function_load) functions;
	uint64_t cpu_ns;
};

struct counters {
	unsigned per_function; /* 0 if no call is counted */
	bool wants_load;
	bool is_watched; /* a budget has just moved functions, and wants to see the effect soon */
	bool is_frozen;  /* the tracing has ended, and what stubs still count is not read */
	struct load load;
	size_t block_count;
	uint64_t collected_at, collection_ns; /* of the latest one */
	size_t cells_since;
};

struct tracees;
struct traced_process;
struct traced_thread;

/* For a NOTE_COUNTERS. False if it makes no sense. */
bool counters_add_page(struct traced_thread *thread, uint64_t note);

/* For cells that have just been read. A worker may call it for its thread. */
void counters_tally_timed(struct traced_thread *thread, const struct event *cells, size_t count);

/* These two follow a drain_all(), which read `cells`. The first says whether it has collected. */
bool counters_collect_if_due(struct tracees *tracees, size_t cells);
void counters_collect(struct tracees *tracees);

/* After its last event: collects once more, and gives its pages back. */
void counters_end_thread(struct traced_thread *thread);

void counters_begin_process(struct tracees *tracees, struct traced_process *process);
void counters_end_process(struct tracees *tracees, struct traced_process *process, uint64_t time);
