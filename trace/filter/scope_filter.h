/*
 * scope_filter: the second stage of the filter, for one thread: -F, -N, -H, -L, -D and the
 * switches.
 *
 * It decides on each record as it comes, and gives it its closed-up depth. Threads affect each
 * other through the switches alone, and exactly so if their records are fed in order of time.
 *
 * A call that began while tracing was off comes out just before the first record inside it that
 * is shown, with its true time and FRAME_INHERITED. One that ends while tracing is off is closed
 * with FRAME_INHERITED. A count of lost events always comes out. So does a counts event
 * (trace/counts.h), unless tracing is off.
 */
#pragma once

#include "trace/filter/filter_switches.h"
#include "trace/record.h"

struct scope_filter;

struct scope_filter *scope_filter_new(const struct filter_rules *rules,
				      struct filter_switches *switches, record_sink *sink,
				      void *context);
void scope_filter_free(struct scope_filter *filter);

/* A record_sink with the scope filter as its context, so that a duration filter can feed a scope
 * filter directly. */
void scope_filter_take(void *context, const struct record *record);

/* Whether it shows nothing of the calls made from here, unless one of them has an action. */
bool scope_filter_hides_callees(const struct scope_filter *filter);
