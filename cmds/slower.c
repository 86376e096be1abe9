/* slower: prints each call that lasted too long, as it ends. */
#include "cmds/record.h"
#include "utils/clock.h"
#include "views/fields.h"
#include "views/text/slow_calls.h"

#define DEFAULT_THRESHOLD_NS NS_PER_MS

struct slower_args {
	struct record_args record;
	const char *format;
	bool keeps_library_calls;
};

/* A user who names functions with -P does not also want every slow read() and poll(). */
static void choose_defaults(struct slower_args *args)
{
	struct record_args *record = &args->record;
	bool names_functions = false;

	vec_for_each(use, &record->config.selection)
		names_functions |= use->letter == 'P';
	if (names_functions && !args->keeps_library_calls && !record->config.nests_library_calls)
		record->config.filter.no_library_calls = true;
	if (!record->config.filter.has_time_option)
		record->config.filter.time_ns = DEFAULT_THRESHOLD_NS;
	record->config.kernel.no_events = true;
}

static struct error *slower_run(void *untyped, struct invocation *invocation)
{
	static const char *const formats[] = { "normal", "json", NULL };
	struct slower_args *args = untyped;
	int as_json;
	struct error *err = format_parse(args->format, "slower", formats, &as_json);

	if (err)
		return err;
	choose_defaults(args);

	struct slow_calls *view = slow_calls_open(&(struct slow_calls_options){
		.style = args->record.config.filter.style.demangle,
		.clock = recording_clock_id(args->record.config.clock),
		.as_json = as_json,
		.shows_callers = args->record.config.arguments.wants_stacks,
		.symbol_directory = args->record.config.symbol_directory,
		.color = invocation->output.color,
	});

	err = record_relay(&args->record, invocation, slow_calls_relay(view));
	return slow_calls_close(view, err);
}

#define SLOWER(name, value_name, parser, field, help)                                              \
	OPTION(name, 0, value_name, parser, struct slower_args, field, help)

static const struct option_spec slower_options[] = {
	SLOWER("stack", NULL, parse_flag, record.config.arguments.wants_stacks,
	       "also print each call's callers, traced or not; every call then costs microseconds"),
	SLOWER("libcall", NULL, parse_flag, keeps_library_calls,
	       "also print library calls, which -P otherwise leaves out"),
	SLOWER("format", "FORMAT", parse_text, format,
	       "normal (default), or json with one line for each call"),
	OPTION_GROUP("Recording", record_option_table, struct slower_args, record),
	{},
};

const struct command slower_command = {
	.name = "slower",
	.summary = "print each call that lasts as long as -t (default: 1ms), as it ends",
	.operands = "(PROGRAM [ARGUMENT...] | -p PID)",
	.runs_program = true,
	.options = slower_options,
	.args_size = sizeof(struct slower_args),
	.run = slower_run,
};
