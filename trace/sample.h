/*
 * sample: the payload of an EVENT_SAMPLE: the functions on a thread's stack, innermost first.
 *
 * It is one hidden value whose data is a varint a frame: twice the function's id, plus one if the
 * frame is that of a traced call. The fact SAMPLE_PERIOD_FACT is the CPU time a sample stands for.
 *
 * A second such value may follow, with the id of a STORE_SAMPLED_ADDRESS for each frame that has
 * one, in the same order. A frame takes the next address that lies in its function, if any does.
 */
#pragma once

#include "trace/value.h"

#define ONLY_SAMPLES_FACT "only_samples" /* no function was traced */
#define SAMPLE_PERIOD_FACT "sample_period_ns"

/* The function, and module, that stands for all of libmcount's code. */
#define SAMPLE_RUNTIME_FRAME "[calltrail]"

struct sample_frame {
	uint32_t function;
	bool is_traced;
};

static inline void sample_add_frame(struct bytes *frames, struct sample_frame frame)
{
	bytes_add_varint(frames, (uint64_t)frame.function << 1 | frame.is_traced);
}

static inline void sample_make_payload(const struct bytes *frames, struct bytes *payload)
{
	value_append(payload, &(struct value){ VALUE_RAW_STRUCT, .is_hidden = true,
					       .data = frames->items, .data_size = frames->count });
}

static inline struct cursor sample_frames_of(struct cursor payload)
{
	struct value value;

	return value_next(&payload, &value) ? cursor_over(value.data, value.data_size)
					    : cursor_over(NULL, 0);
}

static inline struct cursor sample_addresses_of(struct cursor payload)
{
	struct value frames;

	return value_next(&payload, &frames) ? sample_frames_of(payload) : cursor_over(NULL, 0);
}

/* False at the end. The function's id has not been checked. */
static inline bool sample_next_frame(struct cursor *frames, struct sample_frame *out)
{
	uint64_t number = cursor_varint(frames);

	*out = (struct sample_frame){ (uint32_t)MIN(number >> 1, UINT32_MAX), number & 1 };
	return !frames->failed;
}
