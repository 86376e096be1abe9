/* table: prints rows of numbers and a name as aligned text, as CSV or as JSON. */
#pragma once

#include "trace/function.h"
#include "views/output.h"

enum table_format {
	TABLE_TEXT,
	TABLE_HTML, /* text, in an output that escapes it */
	TABLE_CSV,
	TABLE_JSON,
};

enum cell_kind {
	CELL_DURATION,
	CELL_COUNT,
	CELL_PERCENT, /* in millionths of a percent */
	CELL_TIMESTAMP,
	CELL_CENTERED, /* a text */
};

#define PERCENT_SCALE 1e6

/* Sums that have overflowed in a damaged recording can give any share. */
static inline uint64_t cell_percent(double percent)
{
	return (uint64_t)(MIN(percent, 1e12) * PERCENT_SCALE);
}

struct column {
	const char *name; /* for -f and -s */
	const char *heading;
	enum cell_kind kind;
	unsigned width;
};

static inline bool column_shows_time(const struct column *column)
{
	return column->kind == CELL_DURATION || column->kind == CELL_TIMESTAMP ||
	       column->kind == CELL_PERCENT;
}

struct cell {
	uint64_t number;
	const char *text;
	bool is_uncertain; /* see call_cost_hides() */
	bool is_blank;
};

#define TABLE_MOST_COLUMNS 32

struct table {
	struct output *output;
	enum table_format format;
	struct column columns[TABLE_MOST_COLUMNS];
	size_t column_count;
	const char *name_heading;
	const char *json_key;   /* of the array of rows */
	const char *source_key; /* NULL for "source" */
	size_t name_width;
	size_t row_count;
	/* These may be NULL. They follow the name as they are, so they must suit the format. */
	const char *heading_tail, *row_tail;
	enum mark mark;  /* of the function in the next row */
	bool is_inlined; /* likewise */
};

void table_begin(struct table *table);

/* `name` and `source` are raw; `source` may be NULL. False once the output has failed. */
bool table_add_row(struct table *table, const struct cell *cells, const char *name,
		   const char *source);
void table_end(struct table *table);

/* As text, `width` wide. */
void cell_print(struct output *output, const struct column *column, struct cell cell);

/* A column's key in JSON: its name with underscores, and with its unit. */
void column_add_json_key(struct bytes *text, const struct column *column, const char *prefix);

/* The members of a JSON object that tell a function's mark, each after a comma; or nothing. */
void json_add_mark(struct bytes *text, enum mark mark);

/* Quoted if need be, and never a formula to a spreadsheet. */
void csv_add_text(struct bytes *text, const char *raw);
