/*
 * emit: appends aarch64 instructions to a struct emitter, one for each call unless it says more.
 *
 * Operands are in the assembler's order, and have 64 bits unless a width is given. An offset or a
 * constant that does not fit sets `out_of_reach`, as a distance does. None changes the flags.
 */
#pragma once

#include "arch/aarch64/code/a64.h"
#include "arch/emitter.h"

#define A64_PAIR_SIZE 16

enum a64_width {
	A64_32_BITS,
	A64_64_BITS,
};

/* Fields. */

static inline uint32_t a64_fit(struct emitter *out, int64_t value, unsigned bits)
{
	out->out_of_reach |= a64_signed_bits((uint32_t)value, 0, bits) != value;
	return a64_bits((uint32_t)value, 0, bits);
}

/* The 12 bits of an unsigned immediate that counts in units of 1 << `scale` bytes. */
static inline uint32_t a64_fit_unsigned(struct emitter *out, uint64_t value, unsigned scale)
{
	uint32_t units = a64_bits((uint32_t)value, scale, 12);

	out->out_of_reach |= (uint64_t)units << scale != value;
	return units;
}

/* Constants and addresses. */

/* movz, and movk for each further 16 bits of the width. The size does not depend on the value. */
static inline void a64_emit_constant(struct emitter *out, enum a64_width width, unsigned to,
				     uint64_t value)
{
	uint32_t wide = width == A64_64_BITS ? A64_IS_64_BITS : 0;

	for (uint32_t part = 0; part < (wide ? 4U : 2U); part++, value >>= 16)
		emit_u32(out, (part ? A64_MOVK : A64_MOVZ) | wide | part << 21 |
				      (uint32_t)(uint16_t)value << 5 | to);
}

static inline void a64_emit_small_constant(struct emitter *out, unsigned to, uint16_t value)
{
	emit_u32(out, A64_MOVZ | A64_IS_64_BITS | (uint32_t)value << 5 | to);
}

static inline void a64_emit_add(struct emitter *out, unsigned to, unsigned from, uint64_t value)
{
	emit_u32(out, A64_ADD | a64_fit_unsigned(out, value, 0) << 10 | from << 5 | to);
}

static inline void a64_emit_add_registers(struct emitter *out, unsigned to, unsigned first,
					  unsigned second)
{
	emit_u32(out, 0x8b000000 | second << 16 | first << 5 | to);
}

static inline void a64_emit_subtract_registers(struct emitter *out, unsigned to, unsigned first,
					       unsigned second)
{
	emit_u32(out, 0xcb000000 | second << 16 | first << 5 | to);
}

static inline void a64_emit_shift_right(struct emitter *out, unsigned to, unsigned from,
					unsigned bits)
{
	emit_u32(out, 0xd340fc00 | bits << 16 | from << 5 | to);
}

/* mrs to, tpidr_el0 */
static inline void a64_emit_thread_pointer(struct emitter *out, unsigned to)
{
	emit_u32(out, 0xd53bd040 | to);
}

static inline void a64_emit_relative(struct emitter *out, uint32_t opcode, unsigned to,
				     int64_t distance)
{
	uint32_t bits = a64_fit(out, distance, 21);

	emit_u32(out, opcode | (bits & 3) << 29 | bits >> 2 << 5 | to);
}

/* Reaches 1 MiB. */
static inline void a64_emit_adr(struct emitter *out, unsigned to, uint64_t address)
{
	a64_emit_relative(out, A64_ADR, to, (int64_t)(address - emitter_here(out)));
}

/* Reaches 4 GiB, and leaves out `address % A64_PAGE`. */
static inline void a64_emit_adrp(struct emitter *out, unsigned to, uint64_t address)
{
	a64_emit_relative(out, A64_ADRP, to,
			  (int64_t)(address / A64_PAGE - emitter_here(out) / A64_PAGE));
}

/* adrp and add. */
static inline void a64_emit_address(struct emitter *out, unsigned to, uint64_t address)
{
	a64_emit_adrp(out, to, address);
	a64_emit_add(out, to, to, address % A64_PAGE);
}

/* Memory. */

/* What a load or a store moves: a general register, or the low part of a vector register. */
enum a64_operand {
	A64_W,
	A64_X,
	A64_SIGNED_W, /* for loads only: 32 bits, extended to 64 */
	A64_S,
	A64_D,
	A64_Q,
};

static inline void a64_emit_access(struct emitter *out, bool is_load, enum a64_operand operand,
				   unsigned reg, unsigned base, uint64_t offset)
{
	static const struct {
		uint32_t store, load;
		uint8_t scale;
	} forms[] = {
		[A64_W] = { 0xb9000000, 0xb9400000, 2 }, [A64_X] = { 0xf9000000, A64_LDR, 3 },
		[A64_SIGNED_W] = { 0, 0xb9800000, 2 },   [A64_S] = { 0xbd000000, 0xbd400000, 2 },
		[A64_D] = { 0xfd000000, 0xfd400000, 3 }, [A64_Q] = { 0x3d800000, 0x3dc00000, 4 },
	};

	emit_u32(out, (is_load ? forms[operand].load : forms[operand].store) |
			      a64_fit_unsigned(out, offset, forms[operand].scale) << 10 |
			      base << 5 | reg);
}

/* The offset is a multiple of the operand's size. */
static inline void a64_emit_load(struct emitter *out, enum a64_operand operand, unsigned to,
				 unsigned base, uint64_t offset)
{
	a64_emit_access(out, true, operand, to, base, offset);
}

static inline void a64_emit_load_byte(struct emitter *out, unsigned to, unsigned base,
				      uint64_t offset)
{
	emit_u32(out, 0x39400000 | a64_fit_unsigned(out, offset, 0) << 10 | base << 5 | to);
}

static inline void a64_emit_load_indexed(struct emitter *out, unsigned to, unsigned base,
					 unsigned index)
{
	emit_u32(out, 0xf8606800 | index << 16 | base << 5 | to);
}

static inline void a64_emit_load_exclusive(struct emitter *out, unsigned to, unsigned base)
{
	emit_u32(out, 0xc85f7c00 | base << 5 | to);
}

/* `failure` becomes 0 if it has stored. */
static inline void a64_emit_store_exclusive(struct emitter *out, unsigned failure, unsigned from,
					    unsigned base)
{
	emit_u32(out, 0xc8007c00 | failure << 16 | base << 5 | from);
}

/* stp first, second, [sp, -16]! */
static inline void a64_emit_push_pair(struct emitter *out, unsigned first, unsigned second)
{
	emit_u32(out, 0xa9bf0000 | second << 10 | A64_SP << 5 | first);
}

/* ldp first, second, [sp], 16 */
static inline void a64_emit_pop_pair(struct emitter *out, unsigned first, unsigned second)
{
	emit_u32(out, 0xa8c10000 | second << 10 | A64_SP << 5 | first);
}

/* Control. */

/* `word` is any direct branch or call. Its distance is replaced. */
static inline void a64_emit_branch(struct emitter *out, uint32_t word, uint64_t target)
{
	struct a64_field field = a64_branch_field(word);
	int64_t distance = (int64_t)(target - emitter_here(out)) / A64_SIZE;

	word &= ~(a64_bits(~0U, 0, field.count) << field.low);
	emit_u32(out, word | a64_fit(out, distance, field.count) << field.low);
}

static inline void a64_emit_jump(struct emitter *out, uint64_t target)
{
	a64_emit_branch(out, A64_B, target);
}

static inline void a64_emit_branch_if_zero(struct emitter *out, unsigned reg, uint64_t target)
{
	a64_emit_branch(out, 0xb4000000 | reg, target);
}

static inline void a64_emit_branch_unless_zero(struct emitter *out, unsigned reg, uint64_t target)
{
	a64_emit_branch(out, 0xb5000000 | reg, target);
}

static inline void a64_emit_call(struct emitter *out, uint64_t target)
{
	a64_emit_branch(out, A64_BL, target);
}

static inline void a64_emit_jump_to_register(struct emitter *out, unsigned target)
{
	emit_u32(out, A64_BR | target << 5);
}

static inline void a64_emit_call_to_register(struct emitter *out, unsigned target)
{
	emit_u32(out, A64_BLR | target << 5);
}

static inline void a64_emit_nop(struct emitter *out)
{
	emit_u32(out, A64_NOP);
}

/* bti c */
static inline void a64_emit_landing_pad(struct emitter *out)
{
	emit_u32(out, A64_BTI | A64_BTI_FOR_CALLS);
}

/* The autiasp or autibsp that undoes `signing`, which is a paciasp or a pacibsp. */
static inline void a64_emit_authenticate(struct emitter *out, uint32_t signing)
{
	emit_u32(out, signing | A64_SIGN_TO_CHECK);
}

/* mov x8, number; svc 0 */
static inline void a64_emit_system_call(struct emitter *out, uint16_t number)
{
	a64_emit_small_constant(out, A64_X8, number);
	emit_u32(out, A64_SVC);
}
