/*
 * wakeups: finds who ends each sleep of a traced thread, from the tracepoint sched:sched_waking.
 *
 * The kernel reports that tracepoint both for the thread that wakes and for the one that is woken.
 * So a waker need not be traced. The events that come of it are those of trace/sync_event.h.
 */
#pragma once

#include "recorder/kernel/perf_events.h"
#include "recorder/kernel/tracefs.h"

struct wakeups;

struct error *wakeups_open(struct tracefs *tracefs, struct perf_events *perf, struct wakeups **out);
void wakeups_close(struct wakeups *wakeups);

/*
 * Takes note of any record. If an event is to follow it in the same thread, this appends its
 * payload and returns its name.
 */
const char *wakeups_follow(struct wakeups *wakeups, const struct perf_record *record,
			   struct bytes *payload);

/* The tracepoint has the thread ids of the first pid namespace, which may not be ours. */
bool wakeups_have_foreign_ids(const struct wakeups *wakeups);
