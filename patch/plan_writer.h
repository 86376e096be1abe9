/* plan_writer: lays out a struct plan (wire/plan.h) from the patches that were decided on. */
#pragma once

#include "patch/module_file.h"

/* A patch for a function that has no obstacle, with only its flags to decide. */
struct plan_patch plan_patch_for(const struct module_file *module,
				 const struct survey_function *function);

/* Among patches that are sorted by address; or NULL. */
struct plan_patch *plan_find_patch(const struct module_file *module,
				   const struct plan_patch *patches, size_t count,
				   uint64_t address);

/* Two programs of wire/capture.h. Either may be empty. */
struct capture_programs {
	struct cursor at_entry, at_return;
};

/* Adds to the module's programs. Returns what a patch's `programs` should be. */
uint32_t plan_add_programs(struct module_file *module, struct capture_programs programs);

/* `patches` are struct plan_patch, by address. With `is_foreign`, all the module's code is. */
void plan_write(const struct module_file *module, const struct bytes *patches, bool is_foreign,
		struct bytes *out);

/* For a module that has no file. */
void plan_write_empty(struct bytes *out);
