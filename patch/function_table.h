/*
 * function_table: every function that may appear in events, by the id that those carry.
 *
 * A function is added when its module is planned, and gets its rule of the filter at once. While
 * events are being read the table does not change, so any thread may read it then.
 */
#pragma once

#include "patch/module_file.h"
#include "trace/filter/filter_rules.h"
#include "utils/words.h"

/* Which of an interpreted function's values are recorded. */
struct value_choice {
	uint64_t shown, hidden; /* bit N - 1: the Nth argument. A hidden one is for a condition */
	bool shows_result;
	bool wants_events; /* such as those of read= */
	char formats[65];  /* as in a spec, or 0: for the result, and for each argument */
};

/* What a function of an interpreted program has in place of an address. */
struct interpreted_function {
	const char *path;                     /* of its source file, or a name in brackets */
	unsigned line;                        /* or 0 */
	struct value_choice *values;          /* or NULL */
	uint8_t timed_cost, untimed_cost;     /* of a call, in those of a native one */
	bool can_switch_off, is_switched_off; /* for the budget */
};

struct hooked_function {
	struct module_file *module; /* NULL for a function of the kernel's */
	const char *symbol;         /* mangled, or "" */
	/* For a library call: where it leads, or "". For the kernel's: its module. Otherwise NULL.
	 */
	const char *library;
	const struct capture_plan *capture;  /* or NULL */
	const struct plain_numbers *numbers; /* of that plan, or NULL */
	uint64_t address;
	uint32_t size;
	struct interpreted_function *interpreted; /* or NULL. `module` is then the interpreter's */
	bool is_of_runtime;                       /* see STORE_FUNCTION_OF_RUNTIME */
	bool has_failed;
	bool can_count;     /* its stub can count its calls in place of timing them */
	uint8_t untimed_as; /* 1 + the enum store_culling that it is marked with, or 0 */
};

struct function_table {
	VEC(struct hooked_function) functions; /* id 0 is no function */
	struct filter_rules *rules;            /* the caller's */
	enum demangle_style style;
	bool has_numbers, has_interpreted;
	VEC(struct source_lines *) sources; /* by module */
	struct words kernel_names;
};

void function_table_start(struct function_table *table, struct filter_rules *rules,
			  enum demangle_style style);
void function_table_free(struct function_table *table);

/* These return the new id, or 0 when there are too many. */
uint32_t function_table_add(struct function_table *table, const struct hooked_function *function);
uint32_t function_table_add_kernel(struct function_table *table, const char *symbol,
				   const char *module, uint32_t size);

/* For a function that gets no id: a filter that names it has still matched something. */
void function_table_offer(struct function_table *table, const struct hooked_function *function);

/* Resolves other rules for every function. The caller frees the old ones. */
void function_table_replace_rules(struct function_table *table, struct filter_rules *rules);

/* Whether a program's event may carry this id. */
static inline bool function_table_has(const struct function_table *table, uint32_t id)
{
	return id < table->functions.count && table->functions.items[id].module;
}

static inline const struct function_rule *function_table_rule(const struct function_table *table,
							      uint32_t id)
{
	return filter_rule_of(filter_rules_table(table->rules), id);
}

/* A new string: its name as it is shown. */
char *function_table_label(const struct function_table *table,
			   const struct hooked_function *function) NEVER_NULL;

/* These add the other names at its address: as symbols, or as they are shown. */
void hooked_function_other_symbols(const struct hooked_function *function,
				   struct symbol_names *out);
void function_table_aliases(const struct function_table *table,
			    const struct hooked_function *function, struct words *out);

/* The file that defines it, or NULL. The path lives until the next call. */
const char *function_table_find_source(struct function_table *table,
				       const struct hooked_function *function, unsigned *line);
