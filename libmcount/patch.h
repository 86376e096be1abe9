/*
 * patch: carries out a module's plan.
 *
 * The stubs and the moved code are written and sealed first. The module's own code changes only
 * then, in one batch, so a failure leaves it as it was.
 */
#pragma once

#include "libmcount/ask.h"
#include "libmcount/module.h"

/*
 * Makes the stubs, and lists the module's changes. False if there are none to make. Both add a
 * struct plan_failure to `failures` for whatever is left undone. Uses vector registers.
 */
bool patch_prepare(struct module *module, bool is_running, struct message *failures);

/* No other thread may be running the module's code. */
void patch_apply(struct module *module, struct message *failures);

/* Adds a struct code_move for each instruction that the changes take away. */
void patch_list_moves(const struct module *module, struct message *moves);

/* Adds the changes to take back: all but the taps that let an unwinder pass slots. */
void patch_list_withdrawals(struct module *module, struct message *changes);
