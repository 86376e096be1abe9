/* record_options: the options of every command that records. */
#pragma once

#include "cmds/options/filter_options.h"
#include "cmds/options/script_option.h"
#include "recorder/config.h"

struct overhead_option {
	bool is_given;
	double percent; /* 0 for none */
};

struct record_args {
	struct recorder_config config;
	struct script_option script;
	const char *host, *port; /* of `recv`, or NULL */
	unsigned max_stack;
	struct overhead_option overhead;
	bool view_takes_counts;          /* set by a command whose live view shows --count */
	bool script_nests_library_calls; /* only its header asked for that, so --no-libcall wins */
	bool prints_usage, records_nothing, lists_events;
};

/* Fills a struct record_args. */
extern const struct option_spec record_option_table[];

/* Checks the options against each other. `is_shown_live` says that a view takes the calls. */
struct error *record_args_resolve(const struct record_args *args, bool is_shown_live,
				  struct recorder_config *out);
