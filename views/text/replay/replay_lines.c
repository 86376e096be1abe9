#include "views/text/replay/replay_lines.h"

#include "trace/value.h"
#include "views/text/step_text.h"

/* uftrace's limit. Deeper lines state their depth, or the output would grow quadratically. */
#define DEEPEST_INDENT 1024

static void begin_line(struct replay_printer *printer, const struct replay_line *line)
{
	struct output *output = &printer->output;
	uint32_t thread = recording_task(printer->recording, line->cells.task->id)->thread;

	if (unlikely(thread != printer->last_thread)) {
		if (printer->last_thread == NO_TASK) {
			replay_columns_print_header(&printer->columns, output,
						    printer->args->view.shows_source);
		} else if (printer->args->has_task_newline) {
			replay_columns_print(&printer->columns, output, printer->recording, NULL);
			text_add_char(&output->text, '\n');
		}
		printer->last_thread = thread;
	}
	replay_columns_print(&printer->columns, output, printer->recording, &line->cells);
	text_repeat(
		&output->text, ' ',
		2 * ((size_t)line->column + (line->indent <= DEEPEST_INDENT ? line->indent : 0)));
}

static void begin_comment(struct output *output)
{
	if (output->is_colored)
		output_begin_color(output, COLOR_GRAY);
	text_add(&output->text, " /* ");
}

static void end_comment(struct output *output)
{
	text_add(&output->text, " */");
	if (output->is_colored)
		output_end_color(output, COLOR_GRAY);
}

static void print_cause(struct output *output, enum frame_cause cause)
{
	if (likely(cause == FRAME_NORMAL))
		return;
	begin_comment(output);
	text_add(&output->text, step_text_cause(cause));
	end_comment(output);
}

static bool end_line(struct replay_printer *printer, const struct replay_line *line)
{
	if (unlikely(line->indent > DEEPEST_INDENT)) {
		begin_comment(&printer->output);
		text_add(&printer->output.text, "depth ");
		text_add_decimal(&printer->output.text, line->indent, 0);
		end_comment(&printer->output);
	}
	return output_end_line(&printer->output);
}

static void print_name(struct replay_printer *printer, const struct function *function)
{
	output_label(&printer->output, function_safe_name(function));
	if (printer->args->view.shows_library && function_library(function)) {
		text_add_char(&printer->output.text, '@');
		output_foreign(&printer->output, function_library(function));
	}
}

/* Whether there were any to show. Without any, `before` is not printed either. */
static bool print_values(struct replay_printer *printer, const struct replay_line *line,
			 const char *before)
{
	struct bytes *text = &printer->output.text;
	size_t start = text->count;

	if (likely(!line->payload_size) || printer->args->no_args)
		return false;
	text_add(text, before);
	if (!payload_format(text, line->payload, line->payload_size, ", "))
		text->count = start;
	output_protect_from(&printer->output, start);
	return text->count > start;
}

static bool ends_with_parameters(const struct replay_printer *printer, const char *name)
{
	if (likely(printer->args->view.filter.style.demangle != DEMANGLE_FULL))
		return false;
	return *name && name[strlen(name) - 1] == ')';
}

static void print_call(struct replay_printer *printer, const struct replay_line *entry)
{
	const struct function *function = recording_function(printer->recording, entry->id);
	struct output *output = &printer->output;

	if (unlikely(printer->rules->flags & ACTION_COLOR)) {
		enum color color = filter_rule_of(printer->rules, entry->id)->actions->color;

		output_begin_color(output, color);
		print_name(printer, function);
		output_end_color(output, color);
	} else {
		print_name(printer, function);
	}
	if (print_values(printer, entry, "("))
		text_add_char(&output->text, ')');
	else if (!ends_with_parameters(printer, function->name))
		text_add(&output->text, "()");
}

static void print_origin(struct replay_printer *printer, const struct replay_line *entry)
{
	const struct function *function = recording_function(printer->recording, entry->id);
	bool has_source = printer->args->view.shows_source && function_source(function)->path;
	struct output *output = &printer->output;

	print_cause(output, entry->cause);
	if (unlikely(function->mark)) {
		begin_comment(output);
		text_add(&output->text, mark_word(function->mark));
		end_comment(output);
	}
	if (likely(!has_source && !entry->callsite))
		return;
	begin_comment(output);

	size_t start = output->text.count;

	if (has_source)
		step_text_source(&output->text, function);
	if (entry->callsite) {
		text_add(&output->text, has_source ? " from " : "from ");
		text_add(&output->text, entry->callsite);
	}
	output_protect_from(output, start);
	end_comment(output);
}

__attribute__((flatten)) bool replay_print_entry(struct replay_printer *printer,
						 const struct replay_line *entry)
{
	begin_line(printer, entry);
	print_call(printer, entry);
	text_add(&printer->output.text, " {");
	print_origin(printer, entry);
	return end_line(printer, entry);
}

__attribute__((flatten)) bool replay_print_leaf(struct replay_printer *printer,
						const struct replay_line *entry,
						const struct replay_line *exit)
{
	begin_line(printer, entry);
	print_call(printer, entry);
	print_values(printer, exit, " = ");
	text_add_char(&printer->output.text, ';');
	print_origin(printer, entry);
	print_cause(&printer->output, exit->cause);
	return end_line(printer, entry);
}

__attribute__((flatten)) bool replay_print_exit(struct replay_printer *printer,
						const struct replay_line *exit)
{
	struct output *output = &printer->output;

	begin_line(printer, exit);
	text_add_char(&output->text, '}');
	if (print_values(printer, exit, " = "))
		text_add_char(&output->text, ';');
	if (!printer->args->no_comment) {
		begin_comment(output);
		print_name(printer, recording_function(printer->recording, exit->id));
		end_comment(output);
	}
	print_cause(output, exit->cause);
	return end_line(printer, exit);
}

bool replay_print_remark(struct replay_printer *printer, const struct replay_line *line,
			 const char *text, enum color color)
{
	struct output *output = &printer->output;

	begin_line(printer, line);
	output_begin_color(output, color);
	text_add(&output->text, "/* ");
	output_label(output, text);
	text_add(&output->text, " */");
	output_end_color(output, color);
	return end_line(printer, line);
}

bool replay_print_event(struct replay_printer *printer, const struct replay_line *event)
{
	auto_vec struct bytes text = {};

	step_text_event(&text, printer->recording, event->id, event->payload, event->payload_size);
	return replay_print_remark(printer, event, text_string(&text), COLOR_GREEN);
}
