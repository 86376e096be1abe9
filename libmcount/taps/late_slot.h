/*
 * late_slot: times a function that must see its true return address, such as dlopen() or dlsym().
 *
 * glibc's versions read that address first, and then do their work inside _dl_catch_exception(). A
 * tap on that function replaces the address with the slot's.
 */
#pragma once

#include "arch/runtime.h"

/* False if this process has no such tap, or if return addresses cannot be changed in flight. */
bool late_slot_is_possible(void);

/* At the function's entry, once its event is written. */
void late_slot_expect(uint64_t *place, const struct arch_site *site);

/* At the tap. */
void late_slot_insert(uint64_t sp);
