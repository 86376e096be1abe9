#include "views/text/table.h"

#define NAME_RULE "===================="

void csv_add_text(struct bytes *text, const char *raw)
{
	auto_free char *escaped = text_escaped(raw);
	bool is_formula = *escaped && strchr("=+-@", *escaped);
	bool needs_quotes = is_formula || strpbrk(escaped, ",\"");

	text_add(text, needs_quotes ? "\"" : "");
	text_add(text, is_formula ? "'" : "");
	for (const char *at = escaped; *at; at++)
		text_repeat(text, *at, *at == '"' ? 2 : 1);
	text_add(text, needs_quotes ? "\"" : "");
}

void json_add_mark(struct bytes *text, enum mark mark)
{
	if (mark)
		text_printf(text, ", \"culled\": true, \"mark\": \"%s\"", mark_word(mark));
}

void column_add_json_key(struct bytes *text, const struct column *column, const char *prefix)
{
	bool counts_calls = strcmp(column->name, "call") == 0 || strcmp(column->name, "func") == 0;

	text_printf(text, "\"%s", prefix);
	for (const char *at = counts_calls ? "calls" : column->name; *at; at++)
		text_add_char(text, *at == '-' || *at == '.' ? '_' : *at);
	if (column->kind == CELL_DURATION || column->kind == CELL_TIMESTAMP)
		text_add(text, "_ns");
	text_add(text, "\": ");
}

static bool is_blank(const struct output *output, const struct column *column, struct cell cell)
{
	return cell.is_blank || (output->hides_times && column_shows_time(column));
}

void cell_print(struct output *output, const struct column *column, struct cell cell)
{
	struct bytes *text = &output->text;

	if (is_blank(output, column, cell)) {
		text_repeat(text, ' ', column->width);
	} else if (cell.is_uncertain) {
		output_uncertain_duration(output, cell.number);
	} else if (column->kind == CELL_DURATION) {
		output_duration(output, cell.number);
	} else if (column->kind == CELL_COUNT) {
		text_add_decimal(text, cell.number, column->width);
	} else if (column->kind == CELL_PERCENT) {
		text_printf(text, "%*.2f%%", (int)column->width - 1,
			    (double)cell.number / PERCENT_SCALE);
	} else if (column->kind == CELL_TIMESTAMP) {
		output_timestamp(output, cell.number, column->width);
	} else {
		size_t spare = column->width - MIN(strlen(cell.text), column->width);

		text_repeat(text, ' ', spare / 2);
		text_add(text, cell.text);
		text_repeat(text, ' ', spare - spare / 2);
	}
}

static void add_bare_cell(struct table *table, const struct column *column, struct cell cell)
{
	struct bytes *text = &table->output->text;

	if (is_blank(table->output, column, cell))
		text_add(text, table->format == TABLE_JSON ? "null" : "");
	else if (column->kind == CELL_PERCENT)
		text_printf(text, "%.2f", (double)cell.number / PERCENT_SCALE);
	else if (column->kind == CELL_CENTERED && table->format == TABLE_JSON)
		text_add_json(text, cell.text);
	else if (column->kind == CELL_CENTERED)
		csv_add_text(text, cell.text);
	else
		text_add_decimal(text, cell.number, 0);
}

static void print_text_header(struct table *table)
{
	struct bytes *text = &table->output->text;

	if (!table->column_count)
		return;
	for (size_t i = 0; i < table->column_count; i++)
		text_add_padded(text, table->columns[i].heading, 2 + table->columns[i].width);
	text_printf(text, "  %-*s%s\n", table->heading_tail ? (int)table->name_width : 0,
		    table->name_heading, table->heading_tail ?: "");
	for (size_t i = 0; i < table->column_count; i++) {
		text_add(text, "  ");
		text_repeat(text, '=', table->columns[i].width);
	}
	text_add(text, "  " NAME_RULE "\n");
}

void table_begin(struct table *table)
{
	struct bytes *text = &table->output->text;

	if (table->format == TABLE_JSON) {
		text_printf(text, "{\"%s\": [", table->json_key);
	} else if (table->format == TABLE_CSV) {
		text_add_char(text, '#');
		for (size_t i = 0; i < table->column_count; i++)
			text_printf(text, "%s,", table->columns[i].heading);
		text_printf(text, "%s%s\n", table->name_heading, table->heading_tail ?: "");
	} else {
		print_text_header(table);
	}
}

static void add_json_row(struct table *table, const struct cell *cells, const char *name,
			 const char *source)
{
	struct bytes *text = &table->output->text;

	text_add(text, table->row_count ? ",\n  {\"name\": " : "\n  {\"name\": ");
	text_add_json(text, name);
	for (size_t i = 0; i < table->column_count; i++) {
		text_add(text, ", ");
		column_add_json_key(text, &table->columns[i], "");
		add_bare_cell(table, &table->columns[i], cells[i]);
		if (cells[i].is_uncertain) {
			text_add(text, ", ");
			column_add_json_key(
				text,
				&(struct column){ table->columns[i].name, .kind = CELL_COUNT },
				"uncertain_");
			text_add(text, "true");
		}
	}
	json_add_mark(text, table->mark);
	text_add(text, table->is_inlined ? ", \"inlined\": true" : "");
	if (source) {
		text_printf(text, ", \"%s\": ", table->source_key ?: "source");
		text_add_json(text, source);
	}
	text_add(text, table->row_tail ?: "");
	text_add_char(text, '}');
}

static void add_line(struct table *table, const struct cell *cells, const char *name)
{
	struct output *output = table->output;

	for (size_t i = 0; i < table->column_count; i++) {
		if (table->format == TABLE_CSV) {
			add_bare_cell(table, &table->columns[i], cells[i]);
			text_add_char(&output->text, ',');
		} else {
			text_add(&output->text, "  ");
			cell_print(output, &table->columns[i], cells[i]);
		}
	}
	if (table->format == TABLE_CSV) {
		csv_add_text(&output->text, name);
	} else {
		text_add(&output->text, "  ");
		output_foreign(output, name);
		text_repeat(&output->text, ' ',
			    table->name_width - MIN(strlen(name), table->name_width));
	}
	output_label(output, table->row_tail ?: "");
	text_add_char(&output->text, '\n');
}

bool table_add_row(struct table *table, const struct cell *cells, const char *name,
		   const char *source)
{
	if (table->format == TABLE_JSON) {
		add_json_row(table, cells, name, source);
	} else {
		const char *mark = table->is_inlined ? " (inlined)" : mark_suffix(table->mark);
		auto_free char *longer = source ? xasprintf("%s%s [%s]", name, mark, source)
						: xasprintf("%s%s", name, mark);

		add_line(table, cells, longer);
	}
	table->row_count++;
	return output_flush_if_full(table->output);
}

void table_end(struct table *table)
{
	if (table->format == TABLE_JSON)
		text_add(&table->output->text, "\n]}\n");
}
