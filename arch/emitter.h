/*
 * emitter: appends machine code to a buffer, knowing the address at which the code will run.
 *
 * The caller provides enough room. A distance that does not fit in its instruction sets
 * `out_of_reach`, and that code must not run. Each CPU's code/emit.h has a function for each
 * instruction. All are freestanding, and work on any host.
 */
#pragma once

#include "utils/base.h"

struct emitter {
	uint8_t *out;
	uint64_t address; /* of out[0] */
	size_t size;
	bool out_of_reach;
};

/* The address of the next instruction. */
static inline uint64_t emitter_here(const struct emitter *emitter)
{
	return emitter->address + emitter->size;
}

static inline void emit_byte(struct emitter *emitter, unsigned byte)
{
	emitter->out[emitter->size++] = (uint8_t)byte;
}

static inline void emit_bytes(struct emitter *emitter, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		emit_byte(emitter, ((const uint8_t *)bytes)[i]);
}

static inline void emit_u32(struct emitter *emitter, uint32_t value)
{
	__builtin_memcpy(emitter->out + emitter->size, &value, sizeof(value));
	emitter->size += sizeof(value);
}
