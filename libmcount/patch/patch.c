#include "libmcount/patch/patch.h"

#include "libmcount/patch/changes.h"
#include "libmcount/patch/stubs.h"
#include "libmcount/patch/writer.h"

static struct patcher patcher_for(struct process_module *module, struct buffer *failures)
{
	return (struct patcher){ module, module->plan, plan_patches(module->plan),
				 .failures = failures };
}

static void reuse_stubs(struct patcher *patcher)
{
	for (size_t i = 0; i < patcher->plan->patch_count; i++) {
		patcher->module->states[i].is_skipped = false;
		if (patcher->module->states[i].is_broken)
			patcher_give_up(patcher, i, FAILURE_CHANGED);
	}
	patcher_check_code(patcher);
}

bool patch_prepare(struct process_module *module, bool is_running, struct buffer *failures)
{
	struct patcher patcher = patcher_for(module, failures);

	module->change_count = 0;
	if (module->code_size)
		reuse_stubs(&patcher);
	else if (!module->plan->patch_count || module->hooks || !stubs_make(&patcher))
		return false;
	if (is_running)
		changes_skip_unsafe(&patcher);
	if (!changes_list(&patcher))
		return false;
	module_turn_on(module);
	return true;
}

void patch_apply(struct process_module *module, struct buffer *failures)
{
	struct patcher patcher = patcher_for(module, failures);
	long error = writer_apply(module);

	module->is_changed = !error;
	if (error)
		patcher_fail(&patcher, EVERY_PATCH, FAILURE_NOT_WRITABLE, error);
}
