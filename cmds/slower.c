/* slower: prints each call that lasted too long, as it ends. */
#include <inttypes.h>

#include "analysis/relay.h"
#include "cmds/record.h"
#include "trace/value.h"
#include "utils/clock.h"
#include "views/fields.h"
#include "views/output.h"
#include "views/text/callers.h"
#include "views/text/step_text.h"

#define DEFAULT_THRESHOLD_NS NS_PER_MS
#define STACK_INDENT 40

struct slower_args {
	struct record_args record;
	const char *format;
	bool keeps_library_calls;
};

struct frame {
	uint64_t entry_time;
	uint32_t function;
	uint8_t cause;
	size_t payload_at, payload_size;
	size_t stack_size; /* of the payload that follows */
};

/* The filter passes on an entry only once the call, or one within it, has proved slow. */
struct thread {
	VEC(struct frame) frames;
	struct bytes payloads;
	struct callers callers;
};

struct slower {
	const struct slower_args *args;
	struct relay relay;
	struct output output;
	bool as_json, has_heading;
	struct code_files *files;   /* with --stack */
	VEC(struct thread) threads; /* by task */
};

struct slow_call {
	const struct task *task;
	const struct function *function;
	struct timespec ended;
	uint64_t start_time, duration;
	const char *arguments, *result;
	const char *remark; /* or NULL */
	struct words callers;
};

static struct timespec wall_time_of(const struct slower *slower, uint64_t time)
{
	uint64_t age = clock_ns(recording_clock_id(slower->args->record.config.clock)) - time;
	uint64_t wall = clock_ns(CLOCK_REALTIME) - age;

	return (struct timespec){ (time_t)(wall / NS_PER_SECOND), (long)(wall % NS_PER_SECOND) };
}

static void add_time(struct bytes *text, struct timespec time, bool is_in_full)
{
	struct tm parts;
	char buffer[64];

	(is_in_full ? gmtime_r : localtime_r)(&time.tv_sec, &parts);
	strftime(buffer, sizeof(buffer), is_in_full ? "%FT%T" : "%T", &parts);
	text_printf(text, "%s.%06ld%s", buffer, time.tv_nsec / 1000, is_in_full ? "Z" : "");
}

static void print_text(struct slower *slower, const struct slow_call *call)
{
	struct bytes *text = &slower->output.text;

	if (!slower->has_heading)
		text_add(text, "# TIME               TID    DURATION  FUNCTION\n");
	slower->has_heading = true;
	add_time(text, call->ended, false);
	text_printf(text, "  %7u  ", call->task->tid);
	output_duration(&slower->output, call->duration);
	text_printf(text, "  %s(%s)%s%s", call->function->label, call->arguments,
		    *call->result ? " = " : "", call->result);
	if (call->remark)
		text_printf(text, " /* %s */", call->remark);
	vec_for_each(caller, &call->callers) {
		text_printf(text, "\n%*sfrom ", STACK_INDENT, "");
		text_add_escaped(text, *caller);
	}
	output_end_line(&slower->output);
}

static void add_member(struct bytes *text, const char *key, const char *value)
{
	if (!value || !*value)
		return;
	text_printf(text, ", \"%s\": ", key);
	text_add_json(text, value);
}

static void print_json(struct slower *slower, const struct slow_call *call)
{
	struct bytes *text = &slower->output.text;

	text_add(text, "{\"time\": \"");
	add_time(text, call->ended, true);
	text_printf(text,
		    "\", \"pid\": %u, \"tid\": %u, \"start_ns\": %" PRIu64
		    ", \"duration_ns\": %" PRIu64,
		    call->task->pid, call->task->tid, call->start_time, call->duration);
	add_member(text, "name", call->function->name);
	add_member(text, "arguments", call->arguments);
	add_member(text, "result", call->result);
	add_member(text, "remark", call->remark);
	vec_for_each(caller, &call->callers) {
		text_add(text, caller == call->callers.items ? ", \"stack\": [" : ", ");
		text_add_json(text, *caller);
	}
	text_add(text, call->callers.count ? "]}" : "}");
	output_end_line(&slower->output);
}

static void name_callers(struct thread *thread, const struct frame *frame, struct words *out)
{
	while (frame->stack_size) {
		const uint8_t *stack =
			thread->payloads.items + frame->payload_at + frame->payload_size;

		if (!callers_name(&thread->callers, cursor_over(stack, frame->stack_size), out) ||
		    frame == thread->frames.items)
			return;
		frame--;
	}
}

static void tell(struct slower *slower, uint32_t task, const struct frame *frame,
		 const struct record *exit)
{
	const struct recording *recording = &slower->relay.recording;
	auto_vec struct bytes arguments = {};
	auto_vec struct bytes result = {};

	if (frame->payload_size)
		payload_format(&arguments,
			       slower->threads.items[task].payloads.items + frame->payload_at,
			       frame->payload_size, ", ");
	payload_format(&result, exit->payload, exit->payload_size, ", ");

	struct slow_call call = {
		recording_task(recording, task),
		recording_function(recording, frame->function),
		wall_time_of(slower, exit->time),
		frame->entry_time,
		exit->time - frame->entry_time,
		text_string(&arguments),
		text_string(&result),
		.remark = step_text_cause(exit->cause) ?: step_text_cause(frame->cause),
	};

	name_callers(&slower->threads.items[task], frame, &call.callers);
	(slower->as_json ? print_json : print_text)(slower, &call);
	words_free(&call.callers);
}

static void begin_task(void *context, uint32_t task)
{
	struct slower *slower = context;

	vec_resize(&slower->threads, MAX(slower->threads.count, task + 1));
	if (slower->files)
		callers_open(&slower->threads.items[task].callers, slower->files,
			     recording_task(&slower->relay.recording, task)->pid,
			     slower->relay.style);
}

static bool is_stack(const struct slower *slower, const struct record *record)
{
	return record->kind == RECORD_EVENT &&
	       !strcmp(recording_event(&slower->relay.recording, record->id)->name,
		       EVENT_NAME_STACK);
}

static void take(void *context, uint32_t task, const struct record *record)
{
	struct slower *slower = context;
	struct thread *thread = &slower->threads.items[task];

	if (record->kind == RECORD_ENTRY) {
		vec_push(&thread->frames,
			 { record->time, record->id, record->cause, thread->payloads.count,
			   .payload_size = record->payload_size });
		if (record->payload_size)
			bytes_add(&thread->payloads, record->payload, record->payload_size);
	} else if (record->kind == RECORD_EXIT) {
		const struct frame *frame = &thread->frames.items[--thread->frames.count];

		/* Of these the start, or the end, was not seen. */
		if (frame->cause != FRAME_INHERITED && record->cause != FRAME_INHERITED &&
		    record->cause != FRAME_SUSPENDED)
			tell(slower, task, frame, record);
		thread->payloads.count = frame->payload_at;
	} else if (thread->frames.count && !vec_last(&thread->frames).stack_size &&
		   is_stack(slower, record)) {
		vec_last(&thread->frames).stack_size = record->payload_size;
		bytes_add(&thread->payloads, record->payload, record->payload_size);
	}
}

static void end_task(void *context, uint32_t task)
{
	struct slower *slower = context;

	vec_free(&slower->threads.items[task].frames);
	vec_free(&slower->threads.items[task].payloads);
	callers_close(&slower->threads.items[task].callers);
}

static bool tick(void *context, uint64_t now)
{
	struct slower *slower = context;

	(void)now;
	return output_flush(&slower->output);
}

/* Who names functions means those, and not every read and poll besides. */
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
	static const struct relay_listener listener = { begin_task, take, end_task, tick, NULL };
	struct slower_args *args = untyped;
	struct slower slower = { args,
				 .relay = { &listener, &slower,
					    .style = args->record.config.filter.style.demangle } };
	int format;
	struct error *err = format_parse(args->format, "slower", formats, &format);

	if (err)
		return err;
	slower.as_json = format;
	choose_defaults(args);
	if (args->record.config.arguments.wants_stacks)
		slower.files = code_files_new(args->record.config.symbol_directory);
	invocation->no_pager = true;
	output_open(&slower.output, invocation, false);
	err = record_relay(&args->record, invocation, &slower.relay);
	relay_free(&slower.relay);
	vec_free(&slower.threads);
	if (slower.files)
		code_files_free(slower.files);
	return output_close(&slower.output, err);
}

#define SLOWER(name, value_name, parser, field, help)                                              \
	OPTION(name, 0, value_name, parser, struct slower_args, field, help)

static const struct option_spec slower_options[] = {
	SLOWER("stack", NULL, parse_flag, record.config.arguments.wants_stacks,
	       "also the callers, traced or not; this makes each call cost microseconds"),
	SLOWER("libcall", NULL, parse_flag, keeps_library_calls, "with -P, also library calls"),
	SLOWER("format", "FORMAT", parse_text, format, "normal (default), or json: a line a call"),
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
