/*
 * writer: runs a patch transaction (wire/transaction.h) on a module from inside its process.
 *
 * No other thread may be running the module's code, and signals must be held: for a while, that
 * code is not executable.
 */
#pragma once

#include "libmcount/module.h"

/* Makes all of the module's `changes`, or none. Returns 0 or a negative errno. */
long writer_apply(const struct process_module *module);
