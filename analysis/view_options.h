/*
 * view_options: which calls of a recording a view shows, and how it names them.
 *
 * Zero shows every call. A command fills it from its options, and analysis_open() resolves it.
 */
#pragma once

#include "trace/filter/filter_rules.h"

/* One end of -r. */
struct moment {
	uint64_t ns;
	bool is_given;
	bool is_elapsed; /* counted from the first record, and so no timestamp */
};

struct time_range {
	struct moment from, until;
	bool is_given;
};

struct tids {
	uint32_t *items;
	size_t count, capacity;
};

enum compensation {
	COMPENSATE_IF_KNOWN,
	COMPENSATE_ALWAYS,
	COMPENSATE_NEVER,
};

struct view_options {
	enum compensation compensation;
	struct filter_options filter;
	struct time_range range;
	struct tids tids;
	const char *symbol_directory;
	bool no_events, no_switches, no_preemptions, outside_events;
	bool of_samples, outside_kernel_calls;
	bool shows_source, shows_library;
	bool may_show_samples;    /* set by a view that can turn to them later */
	bool no_commands;         /* --no-args */
	bool lists_every_process; /* one without records gets an empty task */
	bool is_review; /* set by live: the recording was just made with these same options */
};
