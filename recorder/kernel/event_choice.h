/* event_choice: which events -E names, and which it could. */
#pragma once

#include "recorder/kernel/kernel_config.h"
#include "utils/suggest.h"

struct wanted_event {
	char *text; /* as typed */
	struct pattern pattern;
	bool is_tracepoint; /* otherwise a probe */
	bool has_matched;
	struct suggestions near;
};

struct event_choice {
	VEC(struct wanted_event) wanted;
	bool has_tracepoints, has_probes;
	bool has_switches, has_task_news; /* by default too */
};

/* `out` must be freed even on failure. */
struct error *event_choice_parse(const struct kernel_config *options, struct pattern_style style,
				 struct event_choice *out);
void event_choice_free(struct event_choice *choice);

/* `name` is SYSTEM:NAME or PROVIDER:NAME. */
bool event_choice_takes(struct event_choice *choice, const char *name, bool is_tracepoint);

/* Gives a notice for each item of that kind which has taken nothing. */
void event_choice_report_unmatched(struct event_choice *choice, bool of_tracepoints);

/* Prints the events of the kernel, and those of the ELF file at `path` unless that is NULL. */
struct error *event_choice_list(const char *path);
