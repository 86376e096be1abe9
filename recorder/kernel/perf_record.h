/*
 * perf_record: decodes one record of a perf ring, as the events of perf_events.h write them.
 *
 * The bytes need not be aligned and are not trusted. What a record points to lies within them.
 */
#pragma once

#include <linux/perf_event.h>

#include "binary/process/unwind.h"

/* Every event asks for these. A tracepoint and a sample differ only in what follows them. */
#define PERF_COMMON_FIELDS                                                                         \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |               \
	 PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW)

enum perf_kind {
	PERF_OTHER,
	PERF_LOST, /* `number` records */
	PERF_THROTTLED,
	PERF_SWITCH_IN,
	PERF_SWITCH_OUT,
	PERF_PREEMPTED,
	PERF_FORK, /* `number` is the parent's pid */
	PERF_EXIT,
	PERF_RENAME,         /* `name` */
	PERF_EXEC,           /* `name` */
	PERF_MAP,            /* `range` */
	PERF_SYMBOL_ADDED,   /* `name`, and the bounds of `range` */
	PERF_SYMBOL_REMOVED, /* likewise */
	PERF_TRACEPOINT,     /* `data` is its fields */
	PERF_SAMPLE,         /* `data` is its call chain; `user` */
};

struct perf_record {
	enum perf_kind kind;
	uint32_t pid, tid, cpu;
	uint64_t time, number;
	const char *name;
	struct mapped_range range;
	struct cursor data;
	bool has_user;
	struct sampled_thread user;
};

/* Takes the next record's bytes, which have failed if it is not whole. */
struct cursor perf_record_take(struct cursor *records);

/* `bytes` begin with the header. A record that is too short for its kind is PERF_OTHER. */
void perf_record_decode(struct cursor bytes, struct perf_record *out);

/* Its time alone. */
uint64_t perf_record_time(struct cursor bytes);

/* Appends the kernel's part of a call chain, innermost first. */
void perf_chain_kernel_frames(struct cursor chain, struct unwound_frames *out);
