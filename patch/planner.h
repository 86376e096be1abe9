/*
 * planner: decides what to hook in each module, and adds those functions to the table.
 *
 * It reads files only. What it decides becomes a plan (wire/plan.h), which libmcount carries out.
 */
#pragma once

#include "patch/modes.h"
#include "patch/plan_writer.h"
#include "patch/selection.h"

/* Where a library call leads. */
struct call_destination {
	struct module_file *module; /* or NULL */
	uint64_t address;           /* 0 if unknown */
};

/* What the planner asks of its owner, and tells it. */
struct planner_callbacks {
	void *context;

	/* Sets the function's `capture` and `numbers`, and returns the programs of that plan. */
	struct capture_programs (*plan_capture)(void *context, struct hooked_function *function,
						struct call_destination destination);
	void (*leave_out)(void *context, const struct hooked_function *function,
			  const char *reason);
	/* Something else that the trace will lack, as a sentence. */
	void (*gap)(void *context, uint64_t count, const char *text);
};

struct planner {
	struct planner_callbacks callbacks;
	struct function_table *table;
	struct selection *selection;
	struct hook_modes modes;
	size_t selected_count;
	uint64_t least_size; /* smaller functions stay unpatched */
	bool traces_library_calls, nests_library_calls;
	bool estimates_returns, taps_exit, taps_locks;
	bool is_dormant; /* tracing is off, and no function switches it on */
};

/* The modules of one process, in the order in which symbols are looked up. */
struct module_list {
	struct module_file **items;
	size_t count, capacity;
};

/* Chooses the module's own functions. To be done for all of a list before any is planned. */
void planner_choose(struct planner *planner, struct module_file *module);

/* The id of a function that has been chosen, or 0. */
uint32_t planner_traced_id(const struct module_file *module, uint64_t address);

/* After the selection has changed. Functions keep their ids. */
void planner_start_over(struct planner *planner, struct module_files *files);

/* Valid until the module is planned again. */
const struct bytes *planner_plan(struct planner *planner, struct module_file *module,
				 const struct module_list *loaded);
