/*
 * tap_table: what the planner asks of the runtimes (patch/runtimes/) about a module or a call.
 *
 * A tap is a function that needs a hook even when it is not traced. A function that a module does
 * not export counts only if the module's symbols are loaded.
 */
#pragma once

#include "patch/module_file.h"
#include "patch/runtimes/tap_search.h"

/* By address, each once. It loads the module's symbols if a runtime in it needs them. */
void tap_table_find(struct module_file *module, bool taps_exit, bool taps_locks,
		    struct tap_sites *out);

/* See PLAN_OWNS_SIGNALS and PLAN_LACKS_SIGACTION. */
bool tap_table_owns_signals(const struct module_file *module);
bool tap_table_lacks_sigaction(const struct module_file *module);

/* These three are the members of struct runtime, for those that the module contains. */
bool tap_table_is_sanitizer(const struct module_file *module);
bool tap_table_walks_own_stack(const struct module_file *module);
struct plan_jump_buffer tap_table_jump_buffer(const struct module_file *module);

/* These three are the members of struct runtime_call. */
enum tap tap_of_import(const char *name);
bool import_is_plumbing(const char *name);
uint8_t import_flags_by_name(const char *name);

/*
 * For a traced function that reads its return address, and so has no slot: changes the patch so
 * that its end is seen, if the runtime in `definer` knows how. `definer` may be NULL.
 */
void tap_table_give_true_end(const char *name, const struct module_file *definer,
			     struct plan_patch *patch);
