#include "cmds/options/options.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>

#include "trace/filter/spec.h"
#include "utils/mistake.h"
#include "utils/text.h"

#define HELP_COLUMN 30
#define HELP_WIDTH 80

struct error *parse_nothing(const struct option_spec *option, const char *value, void *field)
{
	(void)option, (void)value, (void)field;
	return NULL;
}

struct error *parse_flag(const struct option_spec *option, const char *value, void *field)
{
	(void)option, (void)value;
	*(bool *)field = true;
	return NULL;
}

struct error *parse_text(const struct option_spec *option, const char *value, void *field)
{
	(void)option;
	*(const char **)field = value;
	return NULL;
}

struct error *parse_count(const struct option_spec *option, const char *value, void *field)
{
	char *end;
	unsigned long long count = strtoull(value, &end, 10);

	(void)option;
	if (!isdigit((unsigned char)*value) || count < 1 || count > INT_MAX)
		return error_at(value, value, "expected a number from 1 to %d", INT_MAX);
	if (*end)
		return error_at(value, end, "expected a whole number");
	*(unsigned *)field = (unsigned)count;
	return NULL;
}

struct error *parse_size(const struct option_spec *option, const char *value, void *field)
{
	static const char units[] = "KMG";
	char *end;

	(void)option;
	if (!isdigit((unsigned char)*value))
		return error_at(value, value, "expected a size such as 100, 64K or 2M");
	errno = 0;

	uint64_t size = strtoull(value, &end, 10);
	const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
	unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;

	if (errno || size > UINT64_MAX >> shift)
		return error_at(value, value, "this size is too large");
	end += unit != NULL;
	if (*end && strcasecmp(end, "B") != 0)
		return error_at(value, end, "expected a whole number, then K, M, G or nothing");
	*(uint64_t *)field = size << shift;
	return NULL;
}

bool duration_has_unit(const char *text)
{
	return text[strspn(text, "0123456789. ")];
}

struct error *parse_duration(const struct option_spec *option, const char *value, void *field)
{
	struct error *err = duration_parse(value, field);

	(void)option;
	if (!err && !duration_has_unit(value))
		return error_new("%s needs a unit, as in %ss or %sms", value, value, value);
	return err;
}

struct error *parse_port(const struct option_spec *option, const char *value, void *field)
{
	if (!*value || value[strspn(value, "0123456789")] || strtoul(value, NULL, 10) > UINT16_MAX)
		return error_new("'%s' is not a port, from 0 to 65535", value);
	return parse_text(option, value, field);
}

struct error *parse_repeated(const struct option_spec *option, const char *value, void *field)
{
	vec_push((struct spec_list *)field, (struct spec_text){ option->letter, value });
	return NULL;
}

bool option_read_switch(const char *value, bool *on)
{
	static const char *const words[] = { "no",   "yes", "off", "on", "false",
					     "true", "n",   "y",   "0",  "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcasecmp(value, words[i]) == 0) {
			*on = i % 2;
			return true;
		}
	}
	return false;
}

bool option_value_is_optional(const struct option_spec *option)
{
	const char *name = option->value_name;

	return name && name[0] == '[' && strchr(name, ']') == name + strlen(name) - 1;
}

static void visit_from(const struct option_spec *table, size_t base, const char *heading,
		       option_visitor *visit, void *context)
{
	for (const struct option_spec *row = table; row && (row->name || row->included); row++) {
		if (row->included)
			visit_from(row->included, base + row->offset, row->help ?: heading, visit,
				   context);
		else
			visit(context, row, base + row->offset, heading);
	}
}

void options_visit(const struct option_spec *table, option_visitor *visit, void *context)
{
	visit_from(table, 0, NULL, visit, context);
}

struct help_row {
	const struct option_spec *option;
	const char *heading;
};

struct help {
	VEC(struct help_row) rows;
	const char *default_heading;
};

static void collect_help_row(void *context, const struct option_spec *option, size_t offset,
			     const char *heading)
{
	struct help *help = context;

	(void)offset;
	vec_for_each(row, &help->rows) {
		if (strcmp(row->option->name, option->name) == 0)
			return;
	}
	if (option->help)
		vec_push(&help->rows,
			 (struct help_row){ option, heading ?: help->default_heading });
}

static void print_wrapped(const char *text, int column, FILE *file)
{
	while (*text) {
		int length = (int)strcspn(text, " ");

		if (column >= HELP_COLUMN && column + 1 + length > HELP_WIDTH) {
			fputc('\n', file);
			column = 0;
		}
		column += fprintf(file, "%*s%.*s", MAX(HELP_COLUMN - column, 1), "", length, text);
		text += length + (text[length] == ' ');
	}
	fputc('\n', file);
}

static void print_option(const struct option_spec *option, FILE *file)
{
	const char *value = option->value_name;
	int column =
		option->letter ? fprintf(file, "  -%c, ", option->letter) : fprintf(file, "      ");

	column += fprintf(file, "--%s", option->name);
	if (option_value_is_optional(option))
		column += fprintf(file, "[=%s", value + 1);
	else if (value)
		column += fprintf(file, "=%s", value);
	if (column >= HELP_COLUMN - 1) {
		fputc('\n', file);
		column = 0;
	}
	print_wrapped(option->help, column, file);
}

void options_print_help(const struct option_spec *table, const char *heading, FILE *file)
{
	struct help help = { .default_heading = heading };

	options_visit(table, collect_help_row, &help);
	vec_for_each(first, &help.rows) {
		if (!first->option)
			continue;
		fprintf(file, "\n%s:\n", first->heading);
		vec_for_each(row, &help.rows) {
			if (row->option && strcmp(row->heading, first->heading) == 0)
				print_option(take_pointer(row->option), file);
		}
	}
	vec_free(&help.rows);
}
