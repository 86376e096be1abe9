/*
 * sites: the table of call sites (arch/runtime.h), and the code of their slots.
 *
 * A site keeps its return address and is never removed, so nothing here takes a lock. Two threads
 * may add the same one, which does no harm.
 */
#pragma once

#include "arch/runtime.h"

const struct arch_site *sites_find(uint64_t return_address, uint32_t serial);

/* Adds a copy of `model`, whose link holds only its rank. NULL if there is no room or no slot. */
const struct arch_site *sites_add(const struct arch_site *model);

/*
 * A slot that returns into a signal's frame has rank 0: libgcc takes the slot's CFA for the address
 * of that frame.
 */
static inline uint32_t site_rank_for(enum arch_origin origin)
{
	return origin == ORIGIN_SIGNAL ? 0 : SITE_TOP_RANK;
}

bool sites_are_half_free(void);

/* Gives back the address space of all sites and slots but about `count`. */
void sites_shrink(uint32_t count);

/* From now on no call gets a slot, for the program must find every return address true. */
void sites_forbid_slots(void);
bool sites_allow_slots(void);

/* One more than the highest index in use. */
uint32_t sites_end(void);

/* The site whose slot holds this address, or NULL. */
static inline const struct arch_site *site_of_slot(uint64_t address)
{
	uint64_t offset = address - (uint64_t)arch_slots;

	return offset < sizeof(arch_slots) ? &arch_sites[offset / SLOT_SIZE] : NULL;
}

/* What a return address would be untraced. */
static inline uint64_t sites_true_address(uint64_t address)
{
	for (const struct arch_site *site; (site = site_of_slot(address));)
		address = site->return_address;
	return address;
}

/* Where a call from the site goes on after its event. */
static inline uint64_t site_next(const struct arch_site *site)
{
	return site->call_word & EVENT_NO_SLOT ? site->target
					       : (uint64_t)arch_slots[site - arch_sites];
}
