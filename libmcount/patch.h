/*
 * patch: carries out a module's plan.
 *
 * The stubs and the moved code are written and sealed first. The module's own code changes only
 * then, in one batch, so a failure leaves it as it was. No other thread may be running that code.
 */
#pragma once

#include "libmcount/ask.h"
#include "libmcount/module.h"

/* Adds a struct plan_failure to `failures` for whatever is left undone. Uses vector registers. */
void patch_module(struct module *module, struct message *failures);
