/*
 * options: tables that drive parsing and help, and the parsers that most rows need.
 *
 * A row names the field of a command's arguments that it fills. Those arguments start as zero, so
 * zero is each option's default. A table may include others. When several rows of one command
 * have the same name, each of them gets the value.
 */
#pragma once

#include "trace/filter/spec_list.h"
#include "utils/choice.h"

struct option_spec;

/* `value` is NULL for a flag and lives as long as the process. The caller names the option. */
typedef struct error *option_parser(const struct option_spec *option, const char *value,
				    void *field);

struct option_spec {
	const char *name;       /* without dashes; NULL in a row that includes a table */
	char letter;            /* or 0 */
	const char *value_name; /* NULL for a flag. In brackets, the value is optional: --name=V */
	option_parser *parse;
	size_t offset;
	const char *help; /* NULL hides the row. In a row that includes a table, its heading */
	const struct option_spec *included;
};

/* One row. A table ends with {}. */
#define OPTION(name, letter, value_name, parser, type, field, help)                                \
	{                                                                                          \
		name, letter, value_name, parser, offsetof(type, field), help, NULL                \
	}

/* A row that stands for every row of `table`, whose offsets count from `field`. */
#define OPTION_GROUP(heading, table, type, field)                                                  \
	{                                                                                          \
		NULL, 0, NULL, NULL, offsetof(type, field), heading, table                         \
	}

/* A row for an option of uftrace's that has no meaning here. */
#define OPTION_IGNORED(name, letter, value_name)                                                   \
	{                                                                                          \
		name, letter, value_name, parse_nothing, 0, NULL, NULL                             \
	}

option_parser parse_nothing;
option_parser parse_flag;     /* bool: set */
option_parser parse_text;     /* const char * */
option_parser parse_count;    /* unsigned, at least 1 */
option_parser parse_size;     /* uint64_t: bytes, with K, M or G */
option_parser parse_duration; /* uint64_t: ns, from 10us and the like; a unit is needed */
option_parser parse_port;     /* const char *: checked to be a TCP port */
option_parser parse_repeated; /* struct spec_list: appended */

bool duration_has_unit(const char *text);

/* yes, on, true, y or 1, or their opposites. False if `value` is none of them. */
bool option_read_switch(const char *value, bool *on);

bool option_value_is_optional(const struct option_spec *option);

/* Calls `visit` for each row, through included tables. `offset` locates the row's field. */
typedef void option_visitor(void *context, const struct option_spec *option, size_t offset,
			    const char *heading);
void options_visit(const struct option_spec *table, option_visitor *visit, void *context);

void options_print_help(const struct option_spec *table, const char *heading, FILE *file);
