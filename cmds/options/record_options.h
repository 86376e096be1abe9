/* record_options: the options of every command that records. */
#pragma once

#include "cmds/options/filter_options.h"
#include "cmds/options/kernel_options.h"
#include "cmds/options/script_option.h"
#include "recorder/events/signal_triggers.h"
#include "recorder/launch/launch.h"
#include "recorder/values/arguments.h"

struct flight_options {
	uint64_t ring_size, most_size;
	unsigned most_snapshots;
	const char *directory; /* set by `record`, the one command that can keep a ring */
};

struct record_args {
	struct option_uses selection;
	struct filter_options filter;
	struct argument_options arguments;
	struct kernel_options kernel;
	struct launch_options launch;
	struct flight_options flight;
	struct signal_triggers signals;
	struct script_option script;
	struct relay *relay; /* set by a command that shows the calls at once, or NULL */
	bool prints_nothing; /* set by a command that has no use for its standard output */
	const char *symbol_directory;
	const char *host, *port; /* of `recv`, or NULL */
	uint64_t buffer_size, duration_ns;
	unsigned pid; /* to attach to, or 0 */
	unsigned max_stack, priority;
	int clock;                       /* for record_clock_id() and record_clock_name() */
	bool script_nests_library_calls; /* only its header asked for that, so --no-libcall wins */
	bool culls, is_forced, nests_library_calls, estimates_returns, prints_usage,
		records_nothing;
};

/* Fills a struct record_args. */
extern const struct option_spec record_option_table[];

clockid_t record_clock_id(const struct record_args *args);
const char *record_clock_name(const struct record_args *args);
bool record_is_untimed(const struct record_args *args);
