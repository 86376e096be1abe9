/*
 * recorded_addresses: names addresses as a recorded program saw them.
 *
 * A module's file is used where one with its build id is at hand, and otherwise the functions that
 * the recording holds. Of several modules at one address, the first process's latest counts.
 */
#pragma once

#include "binary/elf/named_code.h"
#include "trace/catalog.h"

struct recorded_addresses;

/* The catalog must outlive it. `directory` is --with-syms, or NULL. */
struct recorded_addresses *recorded_addresses_new(const struct catalog *catalog,
						  const char *directory);
void recorded_addresses_free(struct recorded_addresses *addresses);

struct named_code recorded_addresses_find(struct recorded_addresses *addresses, uint64_t address);
