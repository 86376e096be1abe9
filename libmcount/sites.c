#include "libmcount/sites.h"

#include "libmcount/code_pages.h"
#include "libmcount/kernel.h"
#include "libmcount/own_memory.h"

#define SLOTS_IN_BATCH (MAX(16 << 10, ARCH_LARGEST_PAGE) / SLOT_SIZE)
#define BATCH_SIZE ((size_t)SLOTS_IN_BATCH * SLOT_SIZE)

#define LEAST_SITES 8192

/* The kernel keeps this much free below a mapping that may grow down, at no cost. */
#define GUARD_GAP (1 << 20)

/*
 * sites_add() takes an index and then loads the limit; sites_shrink() stores the limit and then
 * reads the count. So the one sees the lower limit, or the other sees the index.
 */
static uint32_t sites_used = 1, site_limit = SITE_COUNT;

/* In prepare_batch(), the release store after mapping the code pairs with the acquire load. */
static bool batch_is_ready[SITE_COUNT / SLOTS_IN_BATCH];

static bool slots_refused, slots_are_forbidden;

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
	own_memory_unlock(arch_slots[first], BATCH_SIZE);
	shared_store(&batch_is_ready[batch], true);
	return true;
}

const struct arch_site *sites_add(const struct arch_site *model)
{
	bool needs_slot = !(model->call_word & EVENT_NO_SLOT);

	if (shared_load(&sites_used) >= site_limit || (needs_slot && slots_refused))
		return NULL;

	uint32_t index = shared_add(&sites_used, 1);

	if (index >= __atomic_load_n(&site_limit, __ATOMIC_SEQ_CST))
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

bool sites_are_half_free(void)
{
	return shared_load(&sites_used) < site_limit / 2;
}

uint32_t sites_end(void)
{
	uint32_t used = shared_load(&sites_used);

	return MIN(used, site_limit);
}

/*
 * The range stays part of libmcount for the loader and for unwinders, so no library may come to
 * lie there. Guard pages keep the kernel from offering it.
 */
static void give_back(uint64_t start, uint64_t end)
{
	const int unused = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
	size_t page = kernel_page_size();

	for (uint64_t top = end; top > start + page; top -= MIN(top - start, GUARD_GAP)) {
		uint64_t guard = top - page, bottom = MAX(top - GUARD_GAP, start);

		if (kernel_failed(kernel_call(SYS_mmap, guard, page, PROT_NONE,
					      unused | MAP_FIXED | MAP_GROWSDOWN, -1, 0)) ||
		    kernel_call(SYS_munmap, bottom, guard - bottom))
			return;

		long offered =
			kernel_call(SYS_mmap, bottom, guard - bottom, PROT_NONE, unused, -1, 0);

		if ((uint64_t)offered == bottom)
			return;
		if (!kernel_failed(offered))
			kernel_call(SYS_munmap, offered, guard - bottom);
	}
}

void sites_shrink(uint32_t count)
{
	static bool is_shrinking;
	uint32_t before = site_limit;

	if (MAX(count, LEAST_SITES) >= before || shared_exchange(&is_shrinking, true))
		return;

	/* A thread that has found its index below the old limit is counted by now. */
	shared_exchange(&site_limit, 0);
	count = MAX(MAX(count, LEAST_SITES), shared_add(&sites_used, 0));
	count = MIN((uint32_t)align_up(count, SLOTS_IN_BATCH), before);
	shared_store(&site_limit, count);
	give_back((uint64_t)arch_slots[count],
		  (uint64_t)arch_slots[0] + (size_t)before * SLOT_SIZE);
	give_back((uint64_t)(arch_sites + count), (uint64_t)(arch_sites + before));
	shared_store(&is_shrinking, false);
}

void sites_forbid_slots(void)
{
	slots_are_forbidden = true;
}

bool sites_allow_slots(void)
{
	return !slots_are_forbidden;
}
