/*
 * recorded_addresses: names addresses as a recorded program saw them, for address_source.c.
 *
 * It reads a module's file if one with the recorded build id can be found, and otherwise uses the
 * functions in the recording. If several modules were mapped at one address, the one that the first
 * process mapped last is used.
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
