/*
 * gate: the second stage of the filter, for one thread: -F, -N, -H, -L, -D and the switches.
 *
 * It decides on each record as it comes, and gives it its closed-up depth. Threads affect each
 * other through the switches alone, and exactly so if their records are fed in order of time.
 *
 * A call that began while tracing was off comes out just before the first record inside it that
 * is shown, with its true time and FRAME_INHERITED. One that ends while tracing is off is closed
 * with FRAME_INHERITED. A count of lost events always comes out.
 */
#pragma once

#include "trace/filter_switches.h"
#include "trace/record.h"

struct gate;

struct gate *gate_new(const struct filter_rules *rules, struct filter_switches *switches,
		      record_sink *sink, void *context);
void gate_free(struct gate *gate);

/* A record_sink with the gate as its context, so that a sieve can feed a gate directly. */
void gate_take(void *context, const struct record *record);

/* Whether it shows nothing of the calls made from here, unless one of them has an action. */
bool gate_is_shut(const struct gate *gate);

/* The functions that are open, shown or not, outermost first. */
size_t gate_open_count(const struct gate *gate);
uint32_t gate_open_function(const struct gate *gate, size_t index);
