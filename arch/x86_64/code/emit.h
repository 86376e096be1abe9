/* emit: appends machine code to a buffer, knowing the address at which it will run. */
#pragma once

#include "arch/arch.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"

struct emitter {
	uint8_t *out;
	uint64_t address; /* of out[0] */
	size_t size;
	bool out_of_reach;
};

static inline void emit_bytes(struct emitter *emitter, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		emitter->out[emitter->size++] = ((const uint8_t *)bytes)[i];
}

#define emit_text(emitter, literal) emit_bytes(emitter, literal, sizeof(literal) - 1)

static inline void emit_u32(struct emitter *emitter, uint32_t value)
{
	emit_bytes(emitter, &value, sizeof(value));
}

/* The offset of `target` from the end of the instruction, which is `trailing` bytes further on. */
static inline void emit_offset(struct emitter *emitter, uint64_t target, size_t trailing)
{
	int64_t offset = (int64_t)(target - (emitter->address + emitter->size + 4 + trailing));

	emitter->out_of_reach |= offset != (int32_t)offset;
	emit_u32(emitter, (uint32_t)offset);
}

static inline void emit_jump(struct emitter *emitter, uint64_t target)
{
	emit_text(emitter, "\xe9");
	emit_offset(emitter, target, 0);
}

static inline void emit_jump_through(struct emitter *emitter, uint64_t pointer)
{
	emit_text(emitter, "\xff\x25");
	emit_offset(emitter, pointer, 0);
}
