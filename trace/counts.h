/*
 * counts: the payload of an EVENT_COUNTS: calls that a thread has counted, and not timed.
 *
 * It is one hidden value whose data is two varints a function: its id, and its calls since the
 * thread's previous such event. These calls have no entry or exit, and so no caller and no time.
 */
#pragma once

#include "trace/value.h"

/* A recording with this fact was made with --count: it has counts, and no other calls. */
#define ONLY_COUNTS_FACT "only_counts"

struct function_count {
	uint32_t function;
	uint64_t calls;
};

static inline void counts_add(struct bytes *counts, struct function_count count)
{
	bytes_add_varint(counts, count.function);
	bytes_add_varint(counts, count.calls);
}

static inline void counts_make_payload(const struct bytes *counts, struct bytes *payload)
{
	value_append(payload, &(struct value){ VALUE_RAW_STRUCT, .is_hidden = true,
					       .data = counts->items, .data_size = counts->count });
}

static inline struct cursor counts_of(struct cursor payload)
{
	struct value value;

	return value_next(&payload, &value) ? cursor_over(value.data, value.data_size)
					    : cursor_over(NULL, 0);
}

/* False at the end. The function's id has not been checked. */
static inline bool counts_next(struct cursor *counts, struct function_count *out)
{
	uint64_t function = cursor_varint(counts);

	out->function = (uint32_t)MIN(function, UINT32_MAX);
	out->calls = cursor_varint(counts);
	return !counts->failed;
}

/* A sum stops here, so that damaged counts cannot wrap it around, signed or not. */
#define MOST_COUNTED_CALLS (UINT64_C(1) << 62)

static inline uint64_t counts_sum(uint64_t one, uint64_t other)
{
	return MIN(MIN(one, MOST_COUNTED_CALLS) + MIN(other, MOST_COUNTED_CALLS),
		   MOST_COUNTED_CALLS);
}
