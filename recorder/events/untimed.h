/*
 * untimed: marks the functions that stop being timed, and decides whether their counts are stored.
 *
 * A counted call has no caller and no time. Where the filter would need those, the count is left
 * out and the mark says so. Only for the recorder's own thread.
 */
#pragma once

#include "recorder/events/pipeline.h"

/* `how` is what becomes of the function if no filter is in the way. */
void untimed_mark(struct pipeline *pipeline, uint32_t id, uint64_t time, enum store_culling how);

/* Whether calls that the function's stub has just counted belong in the recording. */
bool untimed_takes_counts(struct pipeline *pipeline, uint32_t id, uint64_t time);

/* Adds a gap if counts were left out. */
void untimed_tell(const struct pipeline *pipeline, struct notices *notices);
