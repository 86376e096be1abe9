/*
 * runtime_types: where the runtime's structs have their fields.
 *
 * That differs between versions of Go. Every program describes these structs to its collector, with
 * the names of the fields, so no version needs to be known.
 */
#pragma once

#include "binary/go/pointers.h"

/* Offsets of fields of runtime.g, which is a goroutine, and of runtime.m, which is a thread. */
struct go_runtime_types {
	uint64_t g_m, g_sched, g_goid, g_startpc;
	uint64_t m_tls;
	unsigned offset_shift; /* of the offset in the description of any struct's field */
};

/* False if one of them cannot be found. */
bool go_runtime_types_read(const struct go_pointers *pointers, struct go_runtime_types *out);
