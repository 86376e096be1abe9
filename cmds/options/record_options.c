#include "cmds/options/record_options.h"

#include <time.h>

#include "patch/selection.h"
#include "trace/net/transfer.h"

static const char *const clock_names[] = { "mono", "mono_raw", "boot", "realtime", "none", NULL };
static const clockid_t clock_ids[] = { CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_BOOTTIME,
				       CLOCK_REALTIME, CLOCK_MONOTONIC };

clockid_t record_clock_id(const struct record_args *args)
{
	return clock_ids[args->clock];
}

const char *record_clock_name(const struct record_args *args)
{
	return clock_names[args->clock];
}

bool record_is_untimed(const struct record_args *args)
{
	return !strcmp(record_clock_name(args), "none");
}

static struct error *parse_clock(const struct option_spec *option, const char *value, void *field)
{
	(void)option;
	return choice_find(value, clock_names, field);
}

static struct error *parse_pid(const struct option_spec *option, const char *value, void *field)
{
	unsigned before = *(unsigned *)field;
	struct error *err = parse_count(option, value, field);

	if (!err && before && before != *(unsigned *)field)
		return error_new(
			"a recording attaches to one process; run a second calltrail for %s",
			value);
	return err;
}

static struct error *parse_signal(const struct option_spec *option, const char *value, void *field)
{
	(void)option;
	return signal_triggers_parse(field, value);
}

static struct error *parse_script(const struct option_spec *option, const char *value, void *field)
{
	struct record_args *args = (void *)((char *)field - offsetof(struct record_args, script));

	(void)option;

	bool nested_before = args->nests_library_calls;
	struct error *err = script_option_apply(field, value, record_option_table, args);

	args->script_nests_library_calls = args->nests_library_calls && !nested_before;
	return err;
}

#define RECORD(name, letter, value_name, parser, field, help)                                      \
	OPTION(name, letter, value_name, parser, struct record_args, field, help)

const struct option_spec record_option_table[] = {
	OPTION_GROUP(NULL, selection_option_table, struct record_args, selection),
	RECORD("pid", 'p', "PID", parse_pid, pid, "attach to a running process"),
	RECORD("duration", 0, "TIME", parse_duration, duration_ns,
	       "stop tracing after TIME, such as 5s"),
	RECORD("nest-libcall", 'l', NULL, parse_flag, nests_library_calls,
	       "also the library calls that libraries make"),
	RECORD("estimate-return", 'e', NULL, parse_flag, estimates_returns,
	       "leave return addresses alone, and estimate when calls end"),
	RECORD("script", 'S', "FILE", parse_script, script,
	       "run this Lua or Python script on the calls"),
	RECORD("signal", 0, "SIG@ACTION", parse_signal, signals,
	       "trace_on, trace_off or finish when the program gets SIG"),
	RECORD("clock", 0, "CLOCK", parse_clock, clock,
	       "mono (default), mono_raw, boot, realtime, or none for order and counts alone"),
	RECORD("cull", 0, NULL, parse_flag, culls,
	       "stop tracing functions that prove hot and tiny"),
	RECORD("buffer", 'b', "SIZE", parse_size, buffer_size,
	       "scales the memory for unread events; the default, 128K, stands for 12 MB"),
	RECORD("ring", 0, "SIZE", parse_size, flight.ring_size,
	       "keep only the newest calls, in this much memory, and store them in snapshots"),
	RECORD("snapshots", 0, "N", parse_count, flight.most_snapshots,
	       "how many snapshots triggers may take (default: 10)"),
	RECORD("max-size", 0, "SIZE", parse_size, flight.most_size,
	       "stop recording before the recording grows larger"),
	RECORD("host", 0, "HOST", parse_text, host,
	       "for record: send the recording to `calltrail recv` there, and write nothing here"),
	RECORD("port", 0, "N", parse_port, port, "its port (default: " TRANSFER_DEFAULT_PORT ")"),
	RECORD("max-stack", 0, "N", parse_count, max_stack, "only N levels of calls, as -D"),
	RECORD("with-syms", 0, "DIR", parse_text, symbol_directory,
	       "look in DIR for files with symbols or debug information"),
	RECORD("force", 0, NULL, parse_flag, is_forced,
	       "record a static program, for the sake of the programs that it starts; with -p, "
	       "trust a seccomp filter that cannot be read"),
	RECORD("keep-cet", 0, NULL, parse_flag, launch.keeps_cet, "leave GLIBC_TUNABLES alone"),
	RECORD("keep-pid", 0, NULL, parse_flag, launch.keeps_pid,
	       "the program takes over the tool's process id"),
	RECORD("no-randomize-addr", 0, NULL, parse_flag, launch.fixes_addresses,
	       "run the program without address randomisation"),
	RECORD("libmcount-path", 0, "DIR", parse_text, launch.runtime_directory,
	       "where libmcount.so is"),
	RECORD("library-path", 0, "DIR", parse_text, launch.runtime_directory, NULL),
	RECORD("rt-prio", 0, "N", parse_count, priority, "run the recorder at this FIFO priority"),
	RECORD("time", 0, NULL, parse_flag, prints_usage, "print the time that the program took"),
	RECORD("nop", 0, NULL, parse_flag, records_nothing, "trace, but store nothing"),
	OPTION_IGNORED("srcline", 0, NULL),
	OPTION_IGNORED("agent", 'g', NULL),
	OPTION_IGNORED("no-pltbind", 0, NULL),
	OPTION_IGNORED("libmcount-single", 0, NULL),
	OPTION_IGNORED("num-thread", 0, "N"),
	OPTION_GROUP("Selection", filter_option_table, struct record_args, filter),
	OPTION_GROUP("Arguments", argument_option_table, struct record_args, arguments),
	OPTION_GROUP("Kernel", kernel_option_table, struct record_args, kernel),
	{},
};
