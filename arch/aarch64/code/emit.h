/* emit: appends instructions to a buffer, knowing the address at which they will run. */
#pragma once

#include "arch/aarch64/code/a64.h"

#define A64_PUSH_X16_X17 0xa9bf47f0U
#define A64_POP_X16_X17 0xa8c147f0U
#define A64_PAIR_SIZE 16

struct a64_emitter {
	uint8_t *out;
	uint64_t address; /* of out[0] */
	size_t size;
	bool out_of_reach;
};

static inline void a64_emit(struct a64_emitter *emitter, uint32_t word)
{
	__builtin_memcpy(emitter->out + emitter->size, &word, sizeof(word));
	emitter->size += sizeof(word);
}

static inline uint64_t a64_here(const struct a64_emitter *emitter)
{
	return emitter->address + emitter->size;
}

static inline uint32_t a64_fit(struct a64_emitter *emitter, int64_t value, unsigned bits)
{
	emitter->out_of_reach |= a64_signed_bits((uint32_t)value, 0, bits) != value;
	return a64_bits((uint32_t)value, 0, bits);
}

/* Any direct branch, with its distance replaced. */
static inline void a64_emit_branch(struct a64_emitter *emitter, uint32_t word, uint64_t target)
{
	struct a64_field field = a64_branch_field(word);
	int64_t distance = (int64_t)(target - a64_here(emitter)) / A64_SIZE;

	word &= ~(a64_bits(~0U, 0, field.count) << field.low);
	a64_emit(emitter, word | a64_fit(emitter, distance, field.count) << field.low);
}

static inline void a64_emit_page(struct a64_emitter *emitter, unsigned to, uint64_t address)
{
	int64_t pages = (int64_t)(address / A64_PAGE - a64_here(emitter) / A64_PAGE);
	uint32_t bits = a64_fit(emitter, pages, 21);

	a64_emit(emitter, A64_ADRP | (bits & 3) << 29 | bits >> 2 << 5 | to);
}

/* These two complete the address, whose page `base` holds. */
static inline void a64_emit_add(struct a64_emitter *emitter, unsigned base, uint64_t address)
{
	a64_emit(emitter, A64_ADD | (uint32_t)(address % A64_PAGE) << 10 | base << 5 | base);
}

static inline void a64_emit_load(struct a64_emitter *emitter, unsigned to, unsigned base,
				 uint64_t address)
{
	a64_emit(emitter, A64_LDR | (uint32_t)(address % A64_PAGE / 8) << 10 | base << 5 | to);
}

static inline void a64_emit_address(struct a64_emitter *emitter, unsigned to, uint64_t address)
{
	a64_emit_page(emitter, to, address);
	a64_emit_add(emitter, to, address);
}
