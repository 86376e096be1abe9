/* replay: prints a recording's calls in time order, nested as the source reads. */
#include "cmds/replay.h"

#include <inttypes.h>

#include "analysis/analysis.h"
#include "views/fields.h"
#include "views/text/replay_tree.h"
#include "views/text/step_text.h"

enum replay_format {
	REPLAY_NORMAL,
	REPLAY_HTML,
};

static const char *const formats[] = { "normal", "html", NULL };

struct replay {
	struct replay_printer printer;
	uint64_t flat_lines;
	bool ends_early;
	uint32_t listed_task; /* whose open frames are being listed, or NO_TASK */
};

static void begin_open_frames(struct replay *replay, const struct task *task)
{
	struct bytes *text = &replay->printer.output.text;

	if (replay->listed_task == NO_TASK) {
		auto_free char *title =
			replay->ends_early
				? xstrdup("the range ends within these functions")
				: xasprintf("%s stopped tracing with remaining functions",
					    analysis_tracer(replay->printer.recording));

		text_printf(text, "\n%s\n", title);
		text_repeat(text, '=', strlen(title));
		text_add_char(text, '\n');
	}
	text_printf(text, "task: %u\n", task->tid);
}

/* The stack that a task died, exited or was cut off in. A task that called exec went on. */
static bool list_open_frame(void *context, const struct step *step)
{
	struct replay *replay = context;
	const struct recording *recording = replay->printer.recording;
	const struct task *task = recording_task(recording, step->task->id);
	struct output *output = &replay->printer.output;

	if (task->successor != NO_TASK)
		return true;
	if (replay->listed_task != step->task->id)
		begin_open_frames(replay, task);
	replay->listed_task = step->task->id;
	text_printf(&output->text, "[%u] ", step->depth);
	output_label(output, recording_function(recording, step->id)->plain_label);
	text_add(&output->text, step->depth ? "" : "\n");
	return output_end_line(output);
}

static void describe_flat(struct bytes *text, const struct recording *recording,
			  const struct step *step)
{
	uint32_t tid = recording_task(recording, step->task->id)->tid;
	bool is_call = step->kind != STEP_EVENT && !step->is_switch;

	if (step->kind == STEP_LOST) {
		text_printf(text, "XXX %u: lost %u records", tid, step->id);
		return;
	}
	if (is_call) {
		text_printf(text, "%s %u/%u: ip (", step->kind == STEP_ENTRY ? "==>" : "<==", tid,
			    step->recorded_depth);
		step_text_name(text, recording_function(recording, step->id), false);
		text_add_char(text, ')');
	} else {
		text_printf(text, "!!! %u: ", tid);
		step_text_event(text, recording, step->is_switch ? step->event : step->id,
				step->payload, step->payload_size);
	}
	if (!recording->has_no_times) {
		text_printf(text, "%s time (%" PRIu64, is_call ? "," : "", step->time);
		if (is_call && step->kind == STEP_EXIT)
			text_printf(text, ":%" PRIu64, step->times.total);
		text_add_char(text, ')');
	}
	if (is_call && step->cause != FRAME_NORMAL)
		text_printf(text, " %s", step_text_cause(step->cause));
}

static bool print_flat(void *context, const struct step *step)
{
	struct replay *replay = context;
	struct output *output = &replay->printer.output;

	if (step->kind == STEP_STILL_OPEN)
		return list_open_frame(replay, step);
	if (step->kind == STEP_MUTED || step->cause == FRAME_INHERITED)
		return true;
	text_printf(&output->text, "%s[%" PRIu64 "] ", replay->flat_lines ? "" : "\n",
		    replay->flat_lines);
	replay->flat_lines++;

	size_t start = output->text.count;

	describe_flat(&output->text, replay->printer.recording, step);
	output_protect_from(output, start);
	return output_end_line(output);
}

struct error *replay_layout(const struct replay_args *args, bool *is_html,
			    struct replay_columns *columns)
{
	const struct time_range *range = &args->view.range;
	enum replay_field clock =
		range->from.is_elapsed || range->until.is_elapsed ? REPLAY_ELAPSED : REPLAY_TIME;
	int format = REPLAY_NORMAL;
	struct error *err = format_parse(args->format, "replay", formats, &format);

	*is_html = format == REPLAY_HTML;
	return err ?: replay_columns_choose(args->fields, range->is_given ? &clock : NULL, columns);
}

/* As in uftrace, a filter by name that leaves nothing leaves the header, and one by time does not.
 */
static bool keeps_bare_header(const struct analysis *analysis)
{
	const struct filter_table *rules = filter_rules_table(analysis->rules);

	return analysis->recording->record_count && !rules->time_ns &&
	       !(rules->flags & ACTION_CALLER) && !analysis->walk.from && !analysis->walk.until &&
	       !analysis->wanted_tasks;
}

struct error *replay_run(void *args, struct invocation *invocation)
{
	struct replay replay = { .printer = { args, .last_thread = NO_TASK },
				 .listed_task = NO_TASK };
	struct replay_printer *printer = &replay.printer;
	struct analysis analysis;
	bool is_html;
	struct error *err = replay_layout(args, &is_html, &printer->columns);

	err = err ?: analysis_open(&analysis, analysis_directory(invocation), &printer->args->view);
	if (err)
		return err;
	printer->recording = analysis.recording;
	printer->columns.origin = printer->args->view.range.is_given
					  ? analysis.recording->range_origin
					  : analysis.recording->first_time;
	replay.ends_early = !analysis.recording->is_uftrace && analysis.walk.until &&
			    analysis.walk.until < analysis.recording->last_time;
	printer->rules = filter_rules_table(analysis.rules);
	output_open(&printer->output, invocation, is_html);
	printer->output.hides_times = analysis.recording->has_no_times;
	analysis.walk.in_time_order = analysis.walk.lists_open_frames = true;
	if (printer->output.is_on_screen)
		analysis.walk.watcher.watch = NULL;
	if (printer->args->is_flat)
		walk(analysis.recording, &analysis.walk, print_flat, &replay);
	else
		replay_tree_print(printer, &analysis.walk, list_open_frame, &replay);
	if (!printer->args->is_flat && printer->last_thread == NO_TASK &&
	    replay.listed_task == NO_TASK && keeps_bare_header(&analysis))
		replay_columns_print_header(&printer->columns, &printer->output,
					    printer->args->view.shows_source);
	return analysis_close(&analysis, output_close(&printer->output, NULL));
}

#define REPLAY(name, letter, value_name, parser, field, help)                                      \
	OPTION(name, letter, value_name, parser, struct replay_args, field, help)

const struct option_spec replay_option_table[] = {
	REPLAY("output-fields", 'f', "LIST", parse_text, fields,
	       "duration tid addr time delta elapsed task module; +LIST adds; none; all"),
	REPLAY("format", 0, "FORMAT", parse_text, format, "normal (default) or html"),
	REPLAY("no-args", 0, NULL, parse_flag, no_args, "no arguments or return values"),
	REPLAY("no-comment", 0, NULL, parse_flag, no_comment, "no name after a closing brace"),
	REPLAY("no-merge", 0, NULL, parse_flag, no_merge, "two lines for every call"),
	REPLAY("no-callsite", 0, NULL, parse_flag, no_callsite, "no call sites"),
	REPLAY("flat", 0, NULL, parse_flag, is_flat, "a numbered list without nesting"),
	REPLAY("column-view", 0, NULL, parse_flag, has_columns, "a column for each thread"),
	REPLAY("column-offset", 0, "N", parse_count, column_offset,
	       "the width of such a column, in levels (default: 8)"),
	REPLAY("task-newline", 0, NULL, parse_flag, has_task_newline,
	       "an empty line when the thread changes"),
	OPTION_GROUP("Selection", view_option_table, struct replay_args, view),
	{},
};

const struct command replay_command = {
	.name = "replay",
	.summary = "print the recorded calls, nested and in time order",
	.options = replay_option_table,
	.args_size = sizeof(struct replay_args),
	.run = replay_run,
};
