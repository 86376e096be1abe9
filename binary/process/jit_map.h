/*
 * jit_map: the names that a process gives its generated code in /tmp/perf-PID.map.
 *
 * The file is followed as it grows, and a later line replaces what it overlaps.
 */
#pragma once

#include "binary/elf/named_code.h"

struct jit_map;

/* The file need not exist yet. */
struct jit_map *jit_map_new(uint32_t pid);
void jit_map_free(struct jit_map *map);

struct named_code jit_map_find(struct jit_map *map, uint64_t address);
