#include "libmcount/taps/late_slot.h"

#include "libmcount/module.h"
#include "libmcount/sites.h"
#include "libmcount/thread_storage.h"

/* The frames between the function and the tap are small. */
#define DEEPEST_TAP 4096

static __thread struct {
	uint64_t *place;
	const struct arch_site *site;
} expected;

static bool has_tap(const struct process_module *module)
{
	const struct plan_patch *patches = plan_patches(module->plan);

	for (size_t i = 0; module->is_loaded && module->is_changed && i < module->plan->patch_count;
	     i++)
		if (patches[i].tap == TAP_INSERT_SLOT && !module->states[i].is_skipped)
			return true;
	return false;
}

bool late_slot_is_possible(void)
{
	const struct process_module *module = modules_first();

	while (module && !has_tap(module))
		module = module->next;
	return module && ARCH_CALL_PUSHES && !arch_has_shadow_stack();
}

void late_slot_expect(uint64_t *place, const struct arch_site *site)
{
	of_thread(expected)->place = place;
	of_thread(expected)->site = site;
}

void late_slot_insert(uint64_t sp)
{
	uint64_t *place = of_thread(expected)->place;

	of_thread(expected)->place = NULL;
	if (place && (uint64_t)place - sp < DEEPEST_TAP &&
	    *place == of_thread(expected)->site->return_address)
		*place = arch_slot_return_address(of_thread(expected)->site);
}
