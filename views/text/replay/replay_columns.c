#include "views/text/replay/replay_columns.h"

#include "views/fields.h"

static const char *const names[] = { "duration", "tid",  "addr",   "time", "delta",
				     "elapsed",  "task", "module", NULL };

/* Each is as wide as its field. */
static const char *const headings[REPLAY_FIELD_COUNT] = {
	" DURATION ", "   TID   ",  "   ADDRESS  ",    "     TIMESTAMP    ",
	" TIMEDELTA", "  ELAPSED ", "      TASK NAME", "     MODULE NAME",
};

struct error *replay_columns_choose(const char *text, const enum replay_field *leading,
				    struct replay_columns *out)
{
	const struct field_names fields = { names,
					    FIELD_BIT(REPLAY_DURATION) | FIELD_BIT(REPLAY_TID),
					    FIELD_BIT(REPLAY_FIELD_COUNT) - 1 };
	uint32_t chosen;
	struct error *err = fields_parse(text, &fields, &chosen);

	*out = (struct replay_columns){ .are_defaults = !text && !leading };
	if (leading && !text)
		out->fields[out->count++] = *leading;
	for (enum replay_field field = 0; field < REPLAY_FIELD_COUNT; field++) {
		if (chosen & FIELD_BIT(field))
			out->fields[out->count++] = field;
	}
	return err;
}

void replay_columns_print_header(const struct replay_columns *columns, struct output *output,
				 bool shows_source)
{
	if (!columns->count)
		return;
	for (size_t i = 0; i < columns->count; i++) {
		text_add_char(&output->text, i ? ' ' : '#');
		text_add(&output->text, headings[columns->fields[i]]);
	}
	text_add(&output->text, shows_source ? "   FUNCTION [SOURCE]\n" : "   FUNCTION\n");
}

static void print_name(struct output *output, const char *name, enum replay_field field)
{
	size_t width = strlen(headings[field]);
	auto_free char *start = xstrndup(name, width);

	text_repeat(&output->text, ' ', width - strlen(start));
	output_foreign(output, start);
}

static void print_place(struct output *output, const struct recording *recording,
			const struct replay_cells *cells, enum replay_field field)
{
	const struct function *function = recording_function(recording, cells->place);

	if (field == REPLAY_MODULE)
		print_name(output, path_base(recording_module_of(recording, function)->path),
			   field);
	else
		text_add_hex(&output->text,
			     catalog_address(&recording->catalog, cells->place, cells->task->id,
					     cells->time),
			     strlen(headings[field]));
}

static void print_cell(const struct replay_columns *columns, struct output *output,
		       const struct recording *recording, const struct replay_cells *cells,
		       enum replay_field field)
{
	switch (field) {
	case REPLAY_DURATION:
		if (cells->is_backtrace)
			text_add(&output->text, " backtrace");
		else
			output_duration(output, cells->duration);
		break;
	case REPLAY_TID:
		text_add_char(&output->text, '[');
		text_add_decimal(&output->text, recording_task(recording, cells->task->id)->tid, 7);
		text_add_char(&output->text, ']');
		break;
	case REPLAY_TIME:
		output_timestamp(output, cells->time, strlen(headings[field]));
		break;
	case REPLAY_DELTA:
		output_duration(output, cells->previous_time && cells->previous_time < cells->time
						? cells->time - cells->previous_time
						: 0);
		break;
	case REPLAY_ELAPSED:
		output_duration(output, cells->time - MIN(columns->origin, cells->time));
		break;
	case REPLAY_TASK:
		print_name(output, cells->task->name, field);
		break;
	default:
		if (cells->place == NO_FUNCTION)
			print_name(output, "", field);
		else
			print_place(output, recording, cells, field);
	}
}

/* The default columns, whose text changes with the duration and the task only. */
static void print_defaults(struct replay_columns *columns, struct output *output,
			   const struct recording *recording, const struct replay_cells *cells)
{
	uint32_t tid = recording_task(recording, cells->task->id)->tid;

	if (unlikely(tid != columns->tid || !*columns->tid_text)) {
		columns->tid = tid;
		columns->tid_length = (size_t)snprintf(columns->tid_text, sizeof(columns->tid_text),
						       " [%7u] | ", tid);
	}
	text_add_char(&output->text, ' ');
	output_duration(output, cells->duration);
	bytes_add(&output->text, columns->tid_text, sizeof(columns->tid_text));
	output->text.count -= sizeof(columns->tid_text) - columns->tid_length;
}

void replay_columns_print(struct replay_columns *columns, struct output *output,
			  const struct recording *recording, const struct replay_cells *cells)
{
	if (likely(columns->are_defaults && cells && !cells->is_backtrace)) {
		print_defaults(columns, output, recording, cells);
		return;
	}
	for (size_t i = 0; i < columns->count; i++) {
		text_add_char(&output->text, ' ');
		if (cells)
			print_cell(columns, output, recording, cells, columns->fields[i]);
		else
			print_name(output, "", columns->fields[i]);
	}
	if (columns->count)
		text_add(&output->text, " | ");
}
