/* ring_parts: what trace/format/ring.c hands to trace/format/ring_cut.c. */
#pragma once

#include "trace/format/chunk.h"
#include "trace/format/ring.h"
#include "utils/sort.h"

/* Its catalog entries are kept apart, without its id, so that it can be forgotten. */
struct ring_task {
	uint64_t id;
	uint64_t end_time; /* 0 while it runs; it may be later than `end` says */
	struct bytes start, end;
	struct open_functions stack; /* in a cut, or from ring_keep_stack() */
};

struct ring_cut {
	struct ring *ring;
	int fd;
	uint64_t first_offset; /* of what it needs */
	uint64_t from, until;  /* `from` is 0 if the ring has lost nothing */
	uint64_t earlier_calls;
	struct bytes entries;        /* all but the tasks' */
	VEC(struct ring_task) tasks; /* by id */
	VEC(struct chunk) chunks;
};

static inline struct ring_task *ring_task_find(struct ring_task *tasks, size_t count, uint32_t id)
{
	size_t place = sort_count_up_to(tasks, count, sizeof(*tasks), id);

	return place && tasks[place - 1].id == id ? &tasks[place - 1] : NULL;
}
