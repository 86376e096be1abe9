#include "views/text/replay/replay.h"

#include <inttypes.h>

#include "analysis/analysis.h"
#include "views/fields.h"
#include "views/text/causes/crash_text.h"
#include "views/text/replay/replay_tree.h"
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
					    replay->printer.recording->tracer);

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
	output_label(output, function_safe_name(recording_function(recording, step->id)));
	text_add(&output->text, function_mark(recording_function(recording, step->id)));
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

struct error *replay_layout(const struct replay_options *args, bool *is_html,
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

/* When no call is left, uftrace prints the header after a filter by name, but not one by time. */
static bool keeps_bare_header(const struct analysis *analysis)
{
	const struct filter_table *rules = filter_rules_table(analysis->rules);

	return analysis->recording->record_count && !rules->time_ns &&
	       !(rules->flags & ACTION_CALLER) && !analysis->walk.from && !analysis->walk.until &&
	       !analysis->wanted_tasks;
}

struct error *replay_print(const struct replay_options *args, const char *directory,
			   struct output_options output)
{
	struct replay replay = { .printer = { args, .last_thread = NO_TASK },
				 .listed_task = NO_TASK };
	struct replay_printer *printer = &replay.printer;
	struct analysis analysis;
	bool is_html;
	struct error *err = replay_layout(args, &is_html, &printer->columns);

	err = err ?: analysis_open_tree(&analysis, directory, &args->view, "replay");
	if (err)
		return err;
	printer->recording = analysis.recording;
	printer->columns.origin = args->view.range.is_given ? analysis.recording->range_origin
							    : analysis.recording->first_time;
	replay.ends_early = !analysis.recording->conventions.replay.stops_at_range_end &&
			    analysis.walk.until &&
			    analysis.walk.until < analysis.recording->last_time;
	printer->rules = filter_rules_table(analysis.rules);
	output_open(&printer->output, output, is_html);
	printer->output.hides_times = analysis.recording->has_no_times;
	analysis.walk.in_time_order = analysis.walk.lists_open_frames = true;
	if (printer->output.is_on_screen)
		analysis.walk.watcher.watch = NULL;
	if (args->is_flat)
		walk(analysis.recording, &analysis.walk, print_flat, &replay);
	else
		replay_tree_print(printer, &analysis.walk, list_open_frame, &replay);
	if (!args->is_flat && printer->last_thread == NO_TASK && replay.listed_task == NO_TASK &&
	    keeps_bare_header(&analysis))
		replay_columns_print_header(&printer->columns, &printer->output,
					    args->view.shows_source);

	size_t start = printer->output.text.count;

	crashes_text(&printer->output.text, analysis.recording, &analysis.walk,
		     args->view.filter.style.demangle);
	output_protect_from(&printer->output, start);
	return analysis_close(&analysis, output_close(&printer->output, NULL));
}
