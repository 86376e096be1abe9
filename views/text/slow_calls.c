#include "views/text/slow_calls.h"

#include <inttypes.h>

#include "trace/value.h"
#include "utils/clock.h"
#include "views/output.h"
#include "views/text/callers.h"
#include "views/text/step_text.h"
#include "views/text/table.h"

#define STACK_INDENT 40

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

struct slow_calls {
	clockid_t clock;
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

static struct timespec wall_time_of(const struct slow_calls *view, uint64_t time)
{
	uint64_t age = clock_ns(view->clock) - time;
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

static void print_text(struct slow_calls *view, const struct slow_call *call)
{
	struct bytes *text = &view->output.text;

	if (!view->has_heading)
		text_add(text, "# TIME               TID    DURATION  FUNCTION\n");
	view->has_heading = true;
	add_time(text, call->ended, false);
	text_printf(text, "  %7u  ", call->task->tid);
	output_duration(&view->output, call->duration);
	text_printf(text, "  %s(%s)%s%s", function_safe_title(call->function), call->arguments,
		    *call->result ? " = " : "", call->result);
	text_add(text, function_mark(call->function));
	if (call->remark)
		text_printf(text, " /* %s */", call->remark);
	vec_for_each(caller, &call->callers) {
		text_printf(text, "\n%*sfrom ", STACK_INDENT, "");
		text_add_escaped(text, *caller);
	}
	output_end_line(&view->output);
}

static void add_member(struct bytes *text, const char *key, const char *value)
{
	if (!value || !*value)
		return;
	text_printf(text, ", \"%s\": ", key);
	text_add_json(text, value);
}

static void print_json(struct slow_calls *view, const struct slow_call *call)
{
	struct bytes *text = &view->output.text;

	text_add(text, "{\"time\": \"");
	add_time(text, call->ended, true);
	text_printf(text,
		    "\", \"pid\": %u, \"tid\": %u, \"start_ns\": %" PRIu64
		    ", \"duration_ns\": %" PRIu64,
		    call->task->pid, call->task->tid, call->start_time, call->duration);
	add_member(text, "name", call->function->name);
	json_add_mark(text, call->function->mark);
	add_member(text, "arguments", call->arguments);
	add_member(text, "result", call->result);
	add_member(text, "remark", call->remark);
	vec_for_each(caller, &call->callers) {
		text_add(text, caller == call->callers.items ? ", \"stack\": [" : ", ");
		text_add_json(text, *caller);
	}
	text_add(text, call->callers.count ? "]}" : "}");
	output_end_line(&view->output);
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

static void print_call(struct slow_calls *view, uint32_t task, const struct frame *frame,
		       const struct record *exit)
{
	const struct recording *recording = &view->relay.recording;
	auto_vec struct bytes arguments = {};
	auto_vec struct bytes result = {};

	if (frame->payload_size)
		payload_format(&arguments,
			       view->threads.items[task].payloads.items + frame->payload_at,
			       frame->payload_size, ", ");
	payload_format(&result, exit->payload, exit->payload_size, ", ");

	struct slow_call call = {
		recording_task(recording, task),
		recording_function(recording, frame->function),
		wall_time_of(view, exit->time),
		frame->entry_time,
		exit->time - frame->entry_time,
		text_string(&arguments),
		text_string(&result),
		.remark = step_text_cause(exit->cause) ?: step_text_cause(frame->cause),
	};

	name_callers(&view->threads.items[task], frame, &call.callers);

	/* An interpreted function has no stack of its own to unwind. */
	for (const struct frame *caller = frame; view->files && !frame->stack_size &&
						 caller-- > view->threads.items[task].frames.items;)
		vec_push(&call.callers,
			 xstrdup(recording_function(recording, caller->function)->name));
	(view->as_json ? print_json : print_text)(view, &call);
	words_free(&call.callers);
}

static void begin_task(void *context, uint32_t task)
{
	struct slow_calls *view = context;

	vec_resize(&view->threads, MAX(view->threads.count, task + 1));
	if (view->files)
		callers_open(&view->threads.items[task].callers, view->files,
			     recording_task(&view->relay.recording, task)->pid, view->relay.style);
}

static bool is_stack(const struct slow_calls *view, const struct record *record)
{
	return record->kind == RECORD_EVENT &&
	       !strcmp(recording_event(&view->relay.recording, record->id)->name, EVENT_NAME_STACK);
}

static void take(void *context, uint32_t task, const struct record *record)
{
	struct slow_calls *view = context;
	struct thread *thread = &view->threads.items[task];

	if (record->kind == RECORD_ENTRY) {
		vec_push(&thread->frames,
			 { record->time, record->id, record->cause, thread->payloads.count,
			   .payload_size = record->payload_size });
		if (record->payload_size)
			bytes_add(&thread->payloads, record->payload, record->payload_size);
	} else if (record->kind == RECORD_EXIT) {
		const struct frame *frame = &thread->frames.items[--thread->frames.count];

		/* These calls have no duration, since their start or their end was not seen. */
		if (frame->cause != FRAME_INHERITED && record->cause != FRAME_INHERITED &&
		    record->cause != FRAME_SUSPENDED)
			print_call(view, task, frame, record);
		thread->payloads.count = frame->payload_at;
	} else if (thread->frames.count && !vec_last(&thread->frames).stack_size &&
		   is_stack(view, record)) {
		vec_last(&thread->frames).stack_size = record->payload_size;
		bytes_add(&thread->payloads, record->payload, record->payload_size);
	}
}

static void end_task(void *context, uint32_t task)
{
	struct slow_calls *view = context;

	vec_free(&view->threads.items[task].frames);
	vec_free(&view->threads.items[task].payloads);
	callers_close(&view->threads.items[task].callers);
}

static bool tick(void *context, uint64_t now)
{
	struct slow_calls *view = context;

	(void)now;
	return output_flush(&view->output);
}

struct slow_calls *slow_calls_open(const struct slow_calls_options *options)
{
	static const struct relay_listener listener = { begin_task, take, end_task, tick, NULL };
	struct slow_calls *view = xmalloc(sizeof(*view));

	*view = (struct slow_calls){
		.clock = options->clock,
		.relay = { &listener, view, .style = options->style },
		.as_json = options->as_json,
		.files = options->shows_callers ? code_files_new(options->symbol_directory) : NULL,
	};
	output_open(&view->output, (struct output_options){ options->color, .no_pager = true },
		    false);
	return view;
}

struct relay *slow_calls_relay(struct slow_calls *view)
{
	return &view->relay;
}

struct error *slow_calls_close(struct slow_calls *view, struct error *err)
{
	relay_free(&view->relay);
	vec_free(&view->threads);
	code_files_free(view->files);
	err = output_close(&view->output, err);
	free(view);
	return err;
}
