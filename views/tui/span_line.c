#include "views/tui/span_line.h"

#include "views/text/causes/process_text.h"
#include "views/text/step_text.h"
#include "views/tui/figures.h"

void span_values_free(struct span_values *values)
{
	free(take_pointer(values->arguments));
	free(take_pointer(values->result));
}

char *task_label(const struct recording *recording, uint32_t id)
{
	const struct task *task = recording_task(recording, id);
	auto_free char *name = text_escaped(task->name);

	return xasprintf("%s [%u]", name, task->tid);
}

static void read_values(const struct model *model, const struct span *span,
			struct span_values *values)
{
	struct bytes arguments = {}, result = {};
	struct position_batch batch;

	if (span->kind == SPAN_EVENT) {
		position_reader_seek(model->reader, span->task, span->first);
		if (position_reader_read(model->reader, ANY_DEPTH, &batch))
			step_text_event(&arguments, model->recording, span->id,
					batch.records->payload, batch.records->payload_size);
	} else if (span->has_arguments && span->entry_cause != FRAME_INHERITED) {
		span_format_values(model->reader, span->task, span->first, ", ", &arguments);
	}
	if (span->has_result)
		span_format_values(model->reader, span->task, span->last, ", ", &result);
	*values = (struct span_values){ text_string(&arguments), text_string(&result) };
}

static void draw_name(const struct scene *scene, uint32_t id, struct pen *pen)
{
	const struct model *model = &scene->model;
	const struct function *function = recording_function(model->recording, id);

	pen_text(pen, scene_style_of_function(scene, id), function_safe_title(function));
	pen_text(pen, STYLE_YELLOW, function_mark(function));
	if (model->options->shows_library && function_library(function))
		pen_printf(pen, STYLE_FAINT, "@%s", function_library(function));
}

static void draw_remark(struct pen *pen, const char *remark)
{
	if (remark)
		pen_printf(pen, STYLE_YELLOW, "  %s", remark);
}

/* A call that -r has cut looks like one whose entry or return was never recorded. */
static void draw_ends(const struct walk_options *walk, const struct span *call, struct pen *pen)
{
	if (call->entry_cause == FRAME_INHERITED && walk->from && call->start_time <= walk->from)
		draw_remark(pen, "began earlier");
	else
		draw_remark(pen, step_text_cause(call->entry_cause));
	if (!call->is_open)
		draw_remark(pen, step_text_cause(call->exit_cause));
	else
		draw_remark(pen, walk->until && call->end_time >= walk->until ? "goes on"
									      : "unfinished");
}

static void draw_call(const struct scene *scene, const struct span *call,
		      const struct span_values *values, struct pen *pen)
{
	const struct function *function = recording_function(scene->model.recording, call->id);

	draw_name(scene, call->id, pen);
	if (*values->arguments) {
		pen_text(pen, STYLE_PLAIN, "(");
		pen_text(pen, scene_style_of(scene, values->arguments, STYLE_VALUE),
			 values->arguments);
		pen_text(pen, STYLE_PLAIN, ")");
	}
	if (*values->result) {
		pen_text(pen, STYLE_PLAIN, " = ");
		pen_text(pen, scene_style_of(scene, values->result, STYLE_VALUE), values->result);
	}
	draw_ends(&scene->model.selection.analysis.walk, call, pen);
	if (scene->model.options->shows_source && function_source(function)->path)
		pen_printf(pen, STYLE_FAINT, "  %s:%u", function_source(function)->short_path,
			   function_source(function)->line);
}

static void draw_run(const struct scene *scene, const struct span *run, struct pen *pen)
{
	draw_name(scene, run->id, pen);
	pen_printf(pen, STYLE_STRONG, " %s%s", glyph(GLYPH_TIMES), count_figure(run->count).text);
	if (model_has_times(&scene->model))
		pen_printf(pen, STYLE_FAINT, "  longest %s", duration_figure(run->longest).text);
}

static void draw_mix(const struct scene *scene, const struct span *mix, struct pen *pen)
{
	uint32_t named = MIN(mix->function_count, SPAN_NAMED_FUNCTIONS);

	if (!mix->count) {
		pen_printf(pen, STYLE_FAINT, "%s events",
			   count_figure(mix->last - mix->first + 1).text);
		return;
	}
	pen_printf(pen, STYLE_STRONG, "%s short calls", count_figure(mix->count).text);
	for (uint32_t i = 0; i < named; i++) {
		pen_text(pen, STYLE_FAINT, i ? ", " : ": ");
		draw_name(scene, mix->functions[i], pen);
	}
	if (named < mix->function_count)
		pen_printf(pen, STYLE_FAINT, " and %u more", mix->function_count - named);
}

static void draw_task(const struct scene *scene, const struct span *task, struct pen *pen)
{
	auto_free char *label = task_label(scene->model.recording, task->task);

	pen_text(pen, STYLE_HEADING, label);
	pen_printf(pen, STYLE_FAINT, "  %s call%s", count_figure(task->count).text,
		   task->count == 1 ? "" : "s");

	const struct recording *recording = scene->model.recording;
	const struct task *thread = recording_task(recording, task->task);
	const struct recorded_process *process = process_of(&recording->catalog, thread);
	auto_vec struct bytes text = {};

	if (!process || thread->pid != thread->tid || process->session != thread->session)
		return;
	process_facts_text(&text, recording, process);
	text_add(&text, ": ");
	process_command_text(&text, &recording->catalog, process);
	pen_printf(pen, STYLE_FAINT, "  %s", text_string(&text));
}

static void draw_span(const struct scene *scene, const struct span *span,
		      struct span_values *values, struct pen *pen)
{
	if (!values->arguments && (span->kind == SPAN_CALL || span->kind == SPAN_EVENT))
		read_values(&scene->model, span, values);
	switch (span->kind) {
	case SPAN_CALL:
		draw_call(scene, span, values, pen);
		break;
	case SPAN_EVENT:
		pen_text(pen, scene_style_of(scene, values->arguments, STYLE_MAGENTA),
			 values->arguments);
		break;
	case SPAN_LOST:
		pen_printf(pen, STYLE_WARNING, "%s records are lost", count_figure(span->id).text);
		break;
	case SPAN_RUN:
		draw_run(scene, span, pen);
		break;
	case SPAN_MIX:
		draw_mix(scene, span, pen);
		break;
	default:
		draw_task(scene, span, pen);
	}
}

bool span_line_matches(const struct scene *scene, const struct span *span,
		       struct span_values *values)
{
	auto_vec struct bytes text = {};

	if (scene->query.text)
		draw_span(scene, span, values, &(struct pen){ .copy = &text });
	return query_matches(&scene->query, text_string(&text));
}

static bool has_matching_part(const struct scene *scene, const struct span *span,
			      const struct span_values *values)
{
	bool has_name = span->kind == SPAN_CALL || span->kind == SPAN_RUN;

	return (has_name && scene_style_of_function(scene, span->id) == STYLE_MATCH) ||
	       (values->arguments && (query_matches(&scene->query, values->arguments) ||
				      query_matches(&scene->query, values->result)));
}

void span_line_draw(const struct scene *scene, const struct span *span, struct span_values *values,
		    struct pen *pen)
{
	pen->is_match =
		span_line_matches(scene, span, values) && !has_matching_part(scene, span, values);
	draw_span(scene, span, values, pen);
	pen->is_match = false;
}

void draw_path(const struct scene *scene, const char *start, const struct path *path,
	       struct pen pen)
{
	const int step_width = 3;
	int room = pen.right - pen.x - text_width(start) - (step_width + 1);
	size_t first = path->count;

	for (; first > 0; first--) {
		room -= step_width + text_width(model_label(&scene->model, path->items[first - 1]));
		if (room < (first == 1 ? -(step_width + 1) : 0) && first < path->count)
			break;
	}
	pen_text(&pen, STYLE_HEADING, start);
	if (first)
		pen_printf(&pen, STYLE_FAINT, " %s %s", glyph(GLYPH_STEP), glyph(GLYPH_CUT));
	for (size_t i = first; i < path->count; i++) {
		pen_printf(&pen, STYLE_FAINT, " %s ", glyph(GLYPH_STEP));
		pen_text(&pen, STYLE_HEADING, model_label(&scene->model, path->items[i]));
	}
}
