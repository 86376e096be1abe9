/*
 * counted_calls: reads the counts events of a recording (trace/counts.h) for the views.
 *
 * A payload may be damaged. Only counts above 0 of the recording's own functions come out of it.
 */
#pragma once

#include "analysis/walk.h"
#include "trace/counts.h"

static inline bool is_counts_event(const struct recording *recording, const struct record *record)
{
	return record->kind == RECORD_EVENT &&
	       recording_event(recording, record->id)->role == EVENT_COUNTS;
}

static inline struct cursor counted_calls_of(const struct record *event)
{
	return counts_of(cursor_over(event->payload, event->payload_size));
}

/* False at the end. */
static inline bool counted_calls_next(const struct recording *recording, struct cursor *counts,
				      struct function_count *out)
{
	while (counts_next(counts, out)) {
		if (out->calls && out->function < recording->catalog.functions.count &&
		    !recording_is_stand_in(recording, out->function))
			return true;
	}
	return false;
}

/* Whether the recording may have any. This reads only the catalog. */
bool counted_calls_exist(const struct recording *recording);

/* Walks the recording, and returns how many counted calls pass the options. */
uint64_t counted_calls_add_up(const struct recording *recording, struct walk_options options);
