/*
 * span: a stretch of one task's records that the TUI shows as one line.
 *
 * It is a call, an event, a group of calls or a whole task. It holds positions and times, and no
 * pointers, so it may be copied and kept.
 */
#pragma once

#include "analysis/browse/position_reader.h"
#include "utils/bytes.h"

#define SPAN_NAMED_FUNCTIONS 4

enum span_kind {
	SPAN_CALL,
	SPAN_EVENT, /* `id` is its type */
	SPAN_LOST,  /* `id` records are missing */
	SPAN_RUN,   /* calls of one function, one after another */
	SPAN_MIX,   /* too many calls to list, of any functions */
	SPAN_TASK,
};

struct span {
	uint64_t first, last; /* positions, inclusive */
	uint64_t start_time, end_time;
	uint64_t total, longest; /* ns in its outermost calls, and in the longest of them */
	uint64_t count;          /* of those calls */
	uint32_t task, depth;
	uint32_t id;
	uint32_t counts_events; /* that a listing met within the call. They are no parts */
	uint32_t functions[SPAN_NAMED_FUNCTIONS], function_count; /* of a mix: the first few */
	uint8_t kind;                                             /* enum span_kind */
	uint8_t entry_cause, exit_cause;                          /* enum frame_cause */
	bool is_open;                                             /* a call whose end is not seen */
	bool has_arguments, has_result;                           /* or an event's fields */
};

struct spans {
	struct span *items;
	size_t count, capacity;
};

static inline bool span_is_group(const struct span *span)
{
	return span->kind == SPAN_RUN || span->kind == SPAN_MIX;
}

static inline bool span_has_parts(const struct span *span)
{
	if (span->kind == SPAN_CALL)
		return span->last > span->first + !span->is_open + span->counts_events;
	return span_is_group(span) || span->kind == SPAN_TASK;
}

/* The task must have records. */
struct span span_of_task(const struct recording *recording, uint32_t id);

/* Of an entry, an event or a count of lost records. A call is open until it is closed. */
struct span span_begin(uint32_t task, uint64_t position, const struct record *record);

/* `record` is the first after the entry that lies no deeper: its exit, if all is well. */
void span_close(struct span *call, uint64_t position, const struct record *record);

/* A call that lasts to the end of what holds it. */
void span_leave_open(struct span *call, const struct span *outer);

/* False if there is no entry at that position. */
bool span_read_call(struct position_reader *reader, uint32_t task, uint64_t position,
		    struct span *out);

/* The outermost call that a task entered at `time` under a function's name, at `depth` or any. */
bool span_find_call(struct position_reader *reader, uint32_t task, uint64_t time, uint32_t function,
		    uint32_t depth, struct span *out);

/* Appends the values of the record at `position`. */
void span_format_values(struct position_reader *reader, uint32_t task, uint64_t position,
			const char *separator, struct bytes *text);
