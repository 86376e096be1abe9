/*
 * filter: the one filter step, run by the recorder on its stream and by every view.
 *
 * It has two stages. The duration filter (trace/filter/duration_filter.h) drops whole calls by
 *their length or by where they lead, and so holds records back. The scope filter
 *(trace/filter/scope_filter.h) then decides on each record at once. This module joins them for one
 *thread; analysis/walk.h does so for several, merged by time.
 *
 * What comes out is again strictly nested and in time order, with depths closed up. Where tracing
 * was off at a frame's entry or exit but not throughout, that record has FRAME_INHERITED, and
 * views print no line for it. Memory grows with the depth only.
 *
 * Counts events pass whole while tracing is on. trace/filter/counts_filter.h judges what they hold.
 *
 *	filter_rules_new(&options, FILTER_RECORDING, &rules);
 *	switches = filter_switches_new(rules);			one for all threads
 *	filter = filter_new(rules, switches, store, context);	one a thread
 *	filter_take(filter, records, count); ...
 *	filter_flush(filter);
 */
#pragma once

#include "trace/filter/filter_switches.h"
#include "trace/record.h"

struct filter;

struct filter *filter_new(const struct filter_rules *rules, struct filter_switches *switches,
			  record_sink *sink, void *context);
void filter_free(struct filter *filter);

/* The records' own depths are not read. */
void filter_take(struct filter *filter, const struct record *records, size_t count);

/*
 * A short cut, in ns. From here on, and for as long as it feeds nothing but entries of functions
 * without actions, the caller may leave out such a call if it is shorter and holds no other record.
 */
uint64_t filter_droppable_ns(const struct filter *filter);

/* The thread's records have ended: decides on the calls that are still open. */
void filter_flush(struct filter *filter);
