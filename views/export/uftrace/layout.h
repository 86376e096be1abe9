/*
 * layout: writes the maps, symbol files and task list of an export for uftrace.
 *
 * uftrace's records name a function by its address. Our addresses may overlap or lie outside any
 * file, so each module and function gets an invented address, the same in every session.
 */
#pragma once

#include "trace/recording.h"
#include "views/export/uftrace/file_set.h"

struct placed_function {
	uint64_t address;
	char *specs[2]; /* of its arguments and its result, or NULL */
};

struct placed_module {
	char *path; /* with a base name of its own */
	uint64_t start, end;
	VEC(uint32_t) functions;
};

struct layout {
	const struct recording *recording;
	struct placed_function *functions;
	struct placed_module *modules;
	bool has_kernel_events, has_probes;
};

void layout_make(const struct recording *recording, struct layout *out);
void layout_free(struct layout *layout);

/* After the records, which fill in the specs. */
void layout_write(const struct layout *layout, struct file_set *files);

/* uftrace keeps a file for each tid, but every Go program counts its goroutines from 1. */
static inline uint32_t layout_tid(const struct catalog *catalog, const struct task *task)
{
	const uint32_t above_any_tid = 1000000000;

	return task->is_goroutine && task->session
		       ? above_any_tid + (uint32_t)(task - catalog->tasks.items)
		       : task->tid;
}
