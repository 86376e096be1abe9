/*
 * perf_rings: the kernel's buffers, one for each CPU, read as one stream in time order.
 *
 * A thread of its own moves a ring's records aside before it fills, so none is lost while the
 * recorder is busy elsewhere. That store is bounded too.
 */
#pragma once

#include "recorder/kernel/perf_record.h"
#include "utils/bytes.h"

struct perf_rings;

/* Maps each event's ring, of `size` or as much of that as the limits allow. They stay open. */
struct error *perf_rings_open(const int *fds, size_t count, size_t size, struct perf_rings **out);
void perf_rings_close(struct perf_rings *rings);

typedef void perf_visitor(void *context, const struct perf_record *record);

/* Visits the records from before `horizon`, a time that has passed. */
void perf_rings_read(struct perf_rings *rings, uint64_t horizon, perf_visitor *visit,
		     void *context);

/* Whether the last records of some ring left no room for more. */
bool perf_rings_ended_full(struct perf_rings *rings);

/* Appends what the kernel has written to a ring, in one piece, and gives it the room back. */
void perf_ring_move(struct perf_event_mmap_page *ring, struct bytes *out);
