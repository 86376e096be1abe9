/*
 * perf_events: asks the kernel to report on a process, its threads and all their descendants.
 *
 * An event is opened for each thread and CPU, and writes to that CPU's ring. Every error is one
 * clause that names the setting behind it.
 */
#pragma once

#include <time.h>

#include "recorder/kernel/perf_rings.h"
#include "utils/file.h"

struct perf_request {
	const struct ids *pids; /* only perf_events_open() reads them */
	bool is_running;        /* otherwise reports begin at its next exec */
	bool wants_switches, wants_maps;
	clockid_t clock;
	size_t ring_size;
};

struct perf_events;

/* From now on, tasks that begin, end or change their names are reported. */
struct error *perf_events_open(const struct perf_request *request, struct perf_events **out);
void perf_events_close(struct perf_events *events);

struct error *perf_events_add_samples(struct perf_events *events, uint64_t period_ns,
				      bool with_kernel);
struct error *perf_events_add_tracepoint(struct perf_events *events, uint64_t id);

/* As perf_rings_read(). */
void perf_events_read(struct perf_events *events, uint64_t horizon, perf_visitor *visit,
		      void *context);

struct perf_losses {
	uint64_t count;
	bool may_be_more;
};

/* The records that did not fit, once all others have been read. */
struct perf_losses perf_events_losses(const struct perf_events *events);

/* The ids of the processes' threads, as the keys of a map whose values are their pids. */
void perf_list_threads(const struct ids *pids, struct map *out);
