/*
 * groups: adds up time by source line, by module or by thread.
 *
 * A group's total counts once however often the group is on a stack. It makes one walk in the
 * calling thread. Lines need a walk of samples.
 */
#pragma once

#include "analysis/walk.h"

enum grouping {
	BY_FUNCTION, /* which analysis/statistics.h does */
	BY_LINE,
	BY_MODULE,
	BY_THREAD,
	GROUPING_COUNT,
};

/* By enum grouping, and then NULL. */
extern const char *const grouping_names[GROUPING_COUNT + 1];

struct group {
	char *name; /* raw: "parse.c:12", "libc.so.6", or a thread's */
	uint64_t total, self, calls;
	uint64_t total_removed, self_removed; /* the tracer's cost, which is not in those */
	bool is_timed;                        /* false if its calls were only counted */
	const struct source_frame *source;    /* of a line, or NULL if that is not known */
	uint32_t function;                    /* the first that was seen in the group */
	uint32_t tid;                         /* of a thread */
};

struct groups {
	struct group *items;
	size_t count, capacity;
	uint64_t whole; /* all self time */
};

/* The most self time comes first. */
void groups_collect(const struct recording *recording, const struct walk_options *options,
		    enum grouping grouping, struct groups *out);
void groups_free(struct groups *groups);

/* A new string: the base name of the file that holds a function's code, or a word such as kernel.
 */
char *groups_module_name(const struct recording *recording, const struct function *function);
