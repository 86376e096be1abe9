#include "cmds/options/record_options.h"

#include "cmds/options/capture_options.h"
#include "cmds/options/kernel_options.h"
#include "trace/net/transfer.h"

#define LEAST_SIZE (1 << 20)
#define ATTACHED_OVERHEAD_PERCENT 20

static struct error *parse_clock(const struct option_spec *option, const char *value, void *field)
{
	int clock = 0;
	struct error *err = choice_find(value, recording_clock_names, &clock);

	(void)option;
	*(enum recording_clock *)field = (enum recording_clock)clock;
	return err;
}

static struct error *parse_overhead(const struct option_spec *option, const char *value,
				    void *field)
{
	struct overhead_option *overhead = field;
	size_t length = strspn(value, "0123456789.");
	char *end = NULL;

	(void)option;
	*overhead = (struct overhead_option){ true, strtod(value, &end) };
	if (!strcmp(value, "none") ||
	    (overhead->percent > 0 && end == value + length && (!*end || !strcmp(end, "%"))))
		return NULL;
	return error_new("'%s' is neither a percentage above 0, such as 20 or 2.5%%, nor none",
			 value);
}

/* pidof separates its ids by spaces, and pgrep by newlines. */
static struct error *parse_pids(const struct option_spec *option, const char *value, void *field)
{
	auto_free char *copy = xstrdup(value);
	struct ids *pids = field;
	struct error *err = NULL;
	size_t before = pids->count;
	unsigned pid = 0;

	for (char *rest = copy, *word; !err && (word = strsep(&rest, ", \t\r\n"));)
		if (*word && !(err = parse_count(option, word, &pid)))
			vec_push(pids, (int)MIN(pid, INT32_MAX));
	return err ?: pids->count == before ? parse_count(option, value, &pid) : NULL;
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

	bool nested_before = args->config.nests_library_calls;
	struct error *err = script_option_apply(field, value, record_option_table, args);

	args->script_nests_library_calls = args->config.nests_library_calls && !nested_before;
	return err;
}

#define RECORD(name, letter, value_name, parser, field, help)                                      \
	OPTION(name, letter, value_name, parser, struct record_args, field, help)

const struct option_spec record_option_table[] = {
	OPTION_GROUP(NULL, selection_option_table, struct record_args, config.selection),
	RECORD("pid", 'p', "PID", parse_pids, config.pids,
	       "attach to a running process, or to several, as in 7,8"),
	RECORD("children", 0, NULL, parse_flag, config.takes_children,
	       "with -p, also attach to all the descendants that it already has"),
	RECORD("duration", 0, "TIME", parse_duration, config.duration_ns,
	       "stop tracing after TIME, such as 5s"),
	RECORD("nest-libcall", 'l', NULL, parse_flag, config.nests_library_calls,
	       "also the library calls that libraries make"),
	RECORD("estimate-return", 'e', NULL, parse_flag, config.estimates_returns,
	       "leave return addresses alone, and estimate when calls end"),
	RECORD("script", 'S', "FILE", parse_script, script,
	       "run this Lua or Python script on the calls"),
	RECORD("signal", 0, "SIG@ACTION", parse_signal, config.signals,
	       "trace_on, trace_off or finish when the program gets SIG"),
	RECORD("clock", 0, "CLOCK", parse_clock, config.clock,
	       "mono (default), mono_raw, boot, realtime, or none for order and counts alone"),
	RECORD("cull", 0, NULL, parse_flag, config.culls,
	       "count the calls of functions that prove hot and tiny, and do not time them"),
	RECORD("count", 0, NULL, parse_flag, config.only_counts,
	       "only count each function's calls, which costs least"),
	RECORD("sample-only", 0, NULL, parse_flag, config.only_samples,
	       "only sample stacks, as a plain profiler does, which works on any program"),
	RECORD("overhead", 0, "PCT", parse_overhead, overhead,
	       "add at most PCT percent of CPU time, by counting or unpatching the hottest "
	       "functions; none is no limit (default: 20 with -p and no -P, otherwise none)"),
	RECORD("locks", 0, NULL, parse_flag, config.records_locks,
	       "record who waits for each lock and who holds it, for `report --locks`"),
	RECORD("no-args", 0, NULL, parse_flag, config.omits_commands, "store no command lines"),
	RECORD("buffer", 'b', "SIZE", parse_size, config.buffer_size,
	       "keep about 100 times SIZE of memory for unread events (default: 128K)"),
	RECORD("ring", 0, "SIZE", parse_size, config.ring.size,
	       "keep only the newest calls, in this much memory, and store them in snapshots"),
	RECORD("snapshots", 0, "N", parse_count, config.ring.most_snapshots,
	       "how many snapshots triggers may take (default: 10)"),
	RECORD("max-size", 0, "SIZE", parse_size, config.most_size,
	       "stop recording before the recording grows larger"),
	RECORD("host", 0, "HOST", parse_text, host,
	       "for record: send the recording to `calltrail recv` there, and write nothing here"),
	RECORD("port", 0, "N", parse_port, port,
	       "the port of --host (default: " TRANSFER_DEFAULT_PORT ")"),
	RECORD("max-stack", 0, "N", parse_count, max_stack, "only N levels of calls, as -D"),
	RECORD("with-syms", 0, "DIR", parse_text, config.symbol_directory,
	       "look in DIR for files with symbols or debug information"),
	RECORD("force", 0, NULL, parse_flag, config.is_forced,
	       "with -p, trust a seccomp filter that cannot be read"),
	RECORD("keep-cet", 0, NULL, parse_flag, config.launch.keeps_cet,
	       "leave GLIBC_TUNABLES alone"),
	RECORD("keep-pid", 0, NULL, parse_flag, config.launch.keeps_pid,
	       "the program takes over the tool's process id"),
	RECORD("no-randomize-addr", 0, NULL, parse_flag, config.launch.fixes_addresses,
	       "run the program without address randomisation"),
	RECORD("libmcount-path", 0, "DIR", parse_text, config.launch.runtime_directory,
	       "where libmcount.so is"),
	RECORD("library-path", 0, "DIR", parse_text, config.launch.runtime_directory, NULL),
	RECORD("num-thread", 0, "N", parse_count, config.worker_count,
	       "read the events with N threads (default: as many as the load needs)"),
	RECORD("rt-prio", 0, "N", parse_count, config.priority,
	       "run the recorder at this FIFO priority"),
	RECORD("time", 0, NULL, parse_flag, prints_usage, "print the time that the program took"),
	RECORD("nop", 0, NULL, parse_flag, records_nothing, "trace, but store nothing"),
	OPTION_IGNORED("srcline", 0, NULL),
	OPTION_IGNORED("agent", 'g', NULL),
	OPTION_IGNORED("no-pltbind", 0, NULL),
	OPTION_IGNORED("libmcount-single", 0, NULL),
	OPTION_GROUP("Selection", filter_option_table, struct record_args, config.filter),
	OPTION_GROUP("Arguments", argument_option_table, struct record_args, config.arguments),
	OPTION_GROUP("Kernel", kernel_option_table, struct record_args, config.kernel),
	RECORD("list-event", 0, NULL, parse_flag, lists_events, "list what -E can name, and end"),
	{},
};

static struct error *check_sizes(const struct recorder_config *config)
{
	uint64_t size = config->ring.size ?: config->most_size;

	if (config->ring.size && config->most_size)
		return error_new("--ring and --max-size exclude each other: one keeps the last "
				 "calls, and the other the first");
	if (size && size < LEAST_SIZE)
		return error_new("--%s must be 1M or more",
				 config->ring.size ? "ring" : "max-size");
	if (config->ring.most_snapshots && !config->ring.size)
		return error_new("--snapshots needs a ring, such as --ring 64M");
	return NULL;
}

static bool needs_times(const struct recorder_config *config)
{
	return config->filter.time_ns || config->culls || config->kernel.events.count ||
	       config->kernel.sample_rate || config->kernel.depth;
}

static struct error *check_count(const struct record_args *args, bool is_shown_live)
{
	const struct recorder_config *config = &args->config;
	const struct capture_config *values = &config->arguments;

	if (is_shown_live && !args->view_takes_counts)
		return error_new("--count records no single calls, which this command or option "
				 "would show; use record, live or top");
	if (needs_times(config) || (config->clock && config->clock != CLOCK_CHOICE_NONE))
		return error_new(
			"--count reads no clock, so it cannot go with -t, --cull, --clock, "
			"-E, -k or --sample");
	if (values->arguments.count || values->results.count || values->watches.count ||
	    values->automatic)
		return error_new(
			"--count records no values, so it cannot go with -A, -R, -a or -W");
	if (config->ring.size)
		return error_new("--count needs no --ring, which would lose the older counts");
	return NULL;
}

static struct error *check_only_samples(const struct recorder_config *config, bool is_shown_live)
{
	const struct capture_config *values = &config->arguments;

	if (config->selection.count || filter_options_select(&config->filter) ||
	    values->arguments.count || values->results.count || values->watches.count ||
	    values->automatic)
		return error_new("--sample-only traces no function, so there are no calls for -P, "
				 "-F, -A and the like to select; --sample traces and samples");
	if (config->only_counts || config->culls || config->clock == CLOCK_CHOICE_NONE ||
	    is_shown_live)
		return error_new("--sample-only traces no function, so it cannot go with --count, "
				 "--cull, --clock=none or a live view");
	return NULL;
}

static struct error *check(const struct record_args *args, bool is_shown_live)
{
	const struct recorder_config *config = &args->config;

	if (config->pids.count && (config->signals.mask || config->launch.keeps_pid))
		return error_new("-p cannot go with %s",
				 config->signals.mask ? "--signal" : "--keep-pid");
	if (config->takes_children && !config->pids.count)
		return error_new("--children goes with -p; a program that calltrail starts has its "
				 "children traced anyway");

	struct error *err = config->only_samples ? check_only_samples(config, is_shown_live) : NULL;

	if (err)
		return err;
	if (config->nests_library_calls && !args->script_nests_library_calls &&
	    config->filter.no_library_calls)
		return error_new("-l and --no-libcall exclude each other");
	if (!config->only_counts && config->clock == CLOCK_CHOICE_NONE &&
	    (is_shown_live || needs_times(config)))
		return error_new("--clock=none cannot go with -t, --cull, -E, -k, --sample "
				 "or a command that shows times");
	if ((config->records_locks || config->kernel.has_wakeups) &&
	    (config->only_counts || config->clock == CLOCK_CHOICE_NONE))
		return error_new(
			"--locks and --wakeups need times, so they cannot go with --count or "
			"--clock=none");
	if (args->port && !args->host)
		return error_new("--port needs --host");
	return check_sizes(config) ?: config->only_counts ? check_count(args, is_shown_live) : NULL;
}

/* --count asks for exact counts, and is cheap enough. */
static double overhead_of(const struct record_args *args)
{
	const struct recorder_config *config = &args->config;

	if (args->overhead.is_given)
		return args->overhead.percent;
	vec_for_each(use, &config->selection)
		if (use->letter == 'P')
			return 0;
	return config->pids.count && !config->only_counts && !config->only_samples
		       ? ATTACHED_OVERHEAD_PERCENT
		       : 0;
}

struct error *record_args_resolve(const struct record_args *args, bool is_shown_live,
				  struct recorder_config *out)
{
	*out = args->config;
	out->overhead_percent = overhead_of(args);
	if (out->only_counts)
		out->clock = CLOCK_CHOICE_NONE;
	if (out->culls && !is_shown_live && !out->kernel.no_events && !out->kernel.sample_rate)
		out->kernel.sample_rate = DEFAULT_SAMPLE_RATE;
	if (out->only_samples && !out->kernel.sample_rate)
		out->kernel.sample_rate = DEFAULT_SAMPLE_RATE;
	out->kernel.no_events |= out->clock == CLOCK_CHOICE_NONE;
	if (args->max_stack && (!out->filter.depth || args->max_stack < out->filter.depth))
		out->filter.depth = args->max_stack;
	out->leaves_output &= !args->script.path;
	return check(args, is_shown_live);
}
