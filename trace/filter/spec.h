/*
 * spec: the grammar of the values of -F, -T, -A, -P and their kin. doc/filters.md describes it.
 *
 *	item = PATTERN [ "@" word { "," word } ]	several are joined by ";"
 *	word = action | argument spec | MODULE
 *
 * An error quotes the text, with a mark under the mistake.
 */
#pragma once

#include "trace/filter/pattern.h"
#include "utils/vec.h"

enum arg_source {
	ARG_INTEGER, /* argN */
	ARG_FLOAT,   /* fpargN */
	ARG_RETURN,  /* retval */
};

#define ARG_MAX_REGISTERS 4

struct arg_spec {
	enum arg_source source;
	unsigned number;   /* from 1; 0 for ARG_RETURN */
	char format;       /* one of d i u x o c f s S p e t */
	bool format_given; /* otherwise the format and size are the defaults */
	unsigned size;     /* bytes; 10 for the x87 format */
	char *type_name;   /* for e and t, or NULL */
	/* Where the spec says that the value is: registers, in lower case, or the stack. */
	char registers[ARG_MAX_REGISTERS][8];
	unsigned register_count;
	unsigned stack_word; /* from 1; 0 if not given */
};

struct arg_specs {
	struct arg_spec *items;
	size_t count, capacity;
};

enum action {
	ACTION_FILTER = 1 << 0,
	ACTION_NOTRACE = 1 << 1,
	ACTION_CALLER = 1 << 2,
	ACTION_HIDE = 1 << 3,
	ACTION_DEPTH = 1 << 4,
	ACTION_TIME = 1 << 5,
	ACTION_SIZE = 1 << 6,
	ACTION_TRACE = 1 << 7,
	ACTION_TRACE_ON = 1 << 8,
	ACTION_TRACE_OFF = 1 << 9,
	ACTION_BACKTRACE = 1 << 10,
	ACTION_COLOR = 1 << 11,
	ACTION_FINISH = 1 << 12,
	ACTION_RECOVER = 1 << 13,
	ACTION_AUTO_ARGS = 1 << 14,
	ACTION_READ = 1 << 15,
	ACTION_CALLSITE = 1 << 16,
	ACTION_CONDITION = 1 << 17,
	ACTION_ARGUMENT = 1 << 18, /* the item has an argN or fpargN spec */
	ACTION_RETVAL = 1 << 19,   /* the item has a retval spec */
	ACTION_CLEAR = 1 << 20,
	ACTION_SNAPSHOT = 1 << 21,
	ACTION_ANY = (1 << 22) - 1,
};

enum read_source {
	READ_STATM = 1 << 0,
	READ_PAGE_FAULT = 1 << 1,
	READ_PMU_CYCLE = 1 << 2,
	READ_PMU_CACHE = 1 << 3,
	READ_PMU_BRANCH = 1 << 4,
};

enum color {
	COLOR_NONE,
	COLOR_RED,
	COLOR_GREEN,
	COLOR_BLUE,
	COLOR_YELLOW,
	COLOR_MAGENTA,
	COLOR_CYAN,
	COLOR_BOLD,
	COLOR_GRAY,
};

enum comparison {
	COMPARE_EQUAL,
	COMPARE_UNEQUAL,
	COMPARE_AT_MOST,
	COMPARE_AT_LEAST,
	COMPARE_LESS,
	COMPARE_GREATER,
	COMPARE_BITS,
};

/* if:argN[/FORMAT] OP NUMBER */
struct condition {
	uint64_t operand;
	uint8_t argument; /* 1 to 6 */
	uint8_t size;     /* bytes that count; 0 if not given: as many as were recorded */
	bool is_unsigned;
	enum comparison comparison;
};

/* What an item, or all the items that match a function, ask for. */
struct actions {
	uint32_t flags; /* enum action; says which of the others hold */
	uint32_t depth;
	uint64_t time_ns;
	uint64_t snapshot_ns; /* the least duration that takes one */
	uint64_t size;
	uint32_t reads; /* enum read_source */
	enum color color;
	struct condition condition;
};

struct item {
	char *text; /* as typed */
	struct pattern pattern;
	char *module; /* or NULL */
	struct actions actions;
	uint32_t cleared; /* with ACTION_CLEAR: the actions to remove */
	struct arg_specs specs;
};

struct items {
	struct item *items;
	size_t count, capacity;
};

/* Appends the items of `text`. `allowed` is the actions that may occur: 0 for -P and -U. */
struct error *items_parse(const char *text, struct pattern_style style, uint32_t allowed,
			  struct items *out);
void items_free(struct items *items);

/* `name` is as shown. An item without a module matches in any. */
bool item_matches(const struct item *item, const char *name, const char *module_path,
		  bool is_library_call);

/* Whether its pattern is a plain name, and this function's. */
static inline bool item_spells_out(const struct item *item, const char *name)
{
	return item->pattern.syntax == PATTERN_EXACT &&
	       pattern_names_function(&item->pattern, name);
}

/* What it asks for in a function that it matches. */
struct actions item_actions_for(const struct item *item, const char *name);

/*
 * Appends to `out` the argument specs (or, with `of_return`, the return value's) that `items` give
 * one function: in order of first mention, a later one replacing an earlier one for the same
 * argument, but never a pattern's that of an exact name. The copies share their type names with
 * the items. Returns whether any item matched, with or without specs.
 */
bool items_merge_specs(const struct items *items, const char *name, const char *module_path,
		       bool is_library_call, bool of_return, struct arg_specs *out);

/* For an item that matched nothing: "; did you mean ...?" if its module is nearly an action. */
char *item_suggest_action(const struct item *item) NEVER_NULL;

/* A number with ns, us, ms, s or m, such as 1.5ms. Without a unit it counts ns. */
struct error *duration_parse(const char *text, uint64_t *ns);
