#include "libmcount/sites.h"

#include "libmcount/code_pages.h"
#include "libmcount/kernel.h"

#define SLOTS_IN_BATCH (MAX(16 << 10, ARCH_LARGEST_PAGE) / SLOT_SIZE)
#define BATCH_SIZE ((size_t)SLOTS_IN_BATCH * SLOT_SIZE)

static uint32_t sites_used = 1;
static bool batch_is_ready[SITE_COUNT / SLOTS_IN_BATCH];
static bool slots_refused;

const struct arch_site *sites_find(uint64_t return_address, uint32_t serial)
{
	uint32_t offset = shared_load(arch_bucket(return_address, serial));

	while (offset >= SLOT_SIZE) {
		const struct arch_site *site = &arch_sites[offset / SLOT_SIZE];

		if (site->return_address == return_address && site->serial == serial)
			return site;
		offset = site->link;
	}
	return NULL;
}

/* Threads may race here: each puts the same code in place, in one step. */
static bool prepare_batch(size_t batch)
{
	size_t first = batch * SLOTS_IN_BATCH;

	if (shared_load(&batch_is_ready[batch]))
		return true;

	uint8_t *code = arch_can_unwind_slots() ? kernel_allocate(BATCH_SIZE) : NULL;

	for (size_t i = 0; code && i < SLOTS_IN_BATCH; i++)
		arch_write_slot(code + i * SLOT_SIZE, first + i);
	if (!code || code_pages_install(code, BATCH_SIZE, (uint64_t)arch_slots[first]))
		return false;
	shared_store(&batch_is_ready[batch], true);
	return true;
}

const struct arch_site *sites_add(const struct arch_site *model)
{
	bool needs_slot = !(model->call_word & EVENT_NO_SLOT);

	if (shared_load(&sites_used) >= SITE_COUNT || (needs_slot && slots_refused))
		return NULL;

	uint32_t index = shared_add(&sites_used, 1);

	if (index >= SITE_COUNT)
		return NULL;
	if (needs_slot && !prepare_batch(index / SLOTS_IN_BATCH)) {
		slots_refused = true;
		return NULL;
	}

	struct arch_site *site = &arch_sites[index];
	uint32_t *bucket = arch_bucket(model->return_address, model->serial), first;

	*site = *model;
	do {
		first = shared_load(bucket);
		site->link = first | model->link;
	} while (!shared_replace(bucket, first, index * SLOT_SIZE));
	return site;
}

bool sites_are_plenty(void)
{
	return shared_load(&sites_used) < SITE_COUNT / 2;
}

uint32_t sites_end(void)
{
	uint32_t used = shared_load(&sites_used);

	return MIN(used, SITE_COUNT);
}
