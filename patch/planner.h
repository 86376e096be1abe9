/* planner: decides what to hook in each module, and numbers what it hooks. */
#pragma once

#include "patch/selection.h"
#include "recorder/ledger.h"

struct planner {
	struct ledger *ledger;
	struct selection *selection;
	uint64_t least_size; /* smaller functions stay unpatched */
	bool traces_library_calls, nests_library_calls;
	bool estimates_returns, taps_exit;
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
