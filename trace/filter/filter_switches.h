/* filter_switches: when tracing was on, which triggers and signals change for all threads. */
#pragma once

#include "trace/filter/filter_rules.h"

/* Not thread-safe. */
struct filter_switches;

struct filter_switches *filter_switches_new(const struct filter_rules *rules);
void filter_switches_free(struct filter_switches *switches);

/* From `time` on. Threads that are fed later still see their records' own moment. */
void filter_switch(struct filter_switches *switches, bool on, uint64_t time);

/* Drops every record after `time`, as a finish trigger does. */
void filter_finish(struct filter_switches *switches, uint64_t time);
bool filter_is_finished(const struct filter_switches *switches);

/* These two may be asked about any recent moment. */
bool filter_is_on_at(const struct filter_switches *switches, uint64_t time);
bool filter_is_finished_at(const struct filter_switches *switches, uint64_t time);
