/*
 * mixed_sample: puts a thread's open Python frames into a sample, in place of the interpreter's.
 *
 * The sample's decoder notes where each native frame lies on the stack. A Python frame lies within
 * the frame of the loop that runs it, so those places tell the order.
 */
#pragma once

#include "recorder/events/nesting.h"

/* The decoder adds one of these for each frame, and then appends them all to the payload. */
struct frame_place {
	uint64_t sp; /* at its entry, or 0 */
	uint64_t is_of_interpreter;
};

void mixed_sample_add_places(const struct bytes *places, struct bytes *payload);

/* False unless the event is a sample with places. Workers may call it. */
bool mixed_sample_make(const struct record *event, const struct open_frames *open,
		       struct catalog_writer *catalog, struct bytes *payload);
