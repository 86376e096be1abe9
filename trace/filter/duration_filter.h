/*
 * duration_filter: the first stage of the filter, for one thread: -t, -C, -Z, --no-libcall and
 * their actions.
 *
 * It holds an entry back until the call proves long enough, or calls something that is kept. It
 * needs nothing from other threads, and what it passes on keeps its order. Depths are neither
 * read nor mended: the scope filter does that.
 */
#pragma once

#include "trace/filter/filter_rules.h"
#include "trace/record.h"

struct duration_filter;

/* If not, a duration filter would pass every record on at once. */
bool duration_filter_is_needed(const struct filter_rules *rules);

struct duration_filter *duration_filter_new(const struct filter_rules *rules, record_sink *sink,
					    void *context);
void duration_filter_free(struct duration_filter *filter);

void duration_filter_take(struct duration_filter *filter, const struct record *records,
			  size_t count);

/* As filter_droppable_ns(). */
uint64_t duration_filter_droppable_ns(const struct duration_filter *filter);

/* The thread's records have ended. A call that is still open counts as long enough. */
void duration_filter_flush(struct duration_filter *filter);

/* From now on a RECORD_DROPPED precedes each record that follows dropped calls. */
void duration_filter_tell_of_drops(struct duration_filter *filter);

/* Counts records that never reached the duration filter, because they would all have been dropped.
 */
void duration_filter_add_drops(struct duration_filter *filter, uint64_t count);
