/*
 * patch: carries out a module's plan. For the loader, so only one thread is ever here.
 *
 * The stubs and the moved code are written and sealed first. The module's own code changes only
 * then, in one transaction, so a failure leaves it as it was. Both functions add a struct
 * plan_failure to `failures` for whatever they leave undone.
 */
#pragma once

#include "libmcount/buffer.h"
#include "libmcount/module.h"

/*
 * Makes the stubs, unless the module has them from an earlier time, and lists its changes. False if
 * there are none to make. `is_running` says that its code may have run. Uses vector registers.
 */
bool patch_prepare(struct process_module *module, bool is_running, struct buffer *failures);

/* Makes those changes from inside the process. See libmcount/patch/writer.h for when it may. */
void patch_apply(struct process_module *module, struct buffer *failures);
