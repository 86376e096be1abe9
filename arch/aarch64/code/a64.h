/* a64: the fields and the encodings of aarch64's instructions, on any host. */
#pragma once

#include "utils/base.h"

#define A64_NAME "aarch64"

#define A64_SIZE 4
#define A64_MAX_INSTRUCTION 16 /* a PLT entry counts as one */
#define A64_FORWARDER_SIZE 16

/* DWARF's numbers, which for the general registers are those in instructions. */
enum {
	A64_X8 = 8, /* where a large result goes */
	A64_X16 = 16,
	A64_X17,
	A64_X19 = 19, /* the first that a callee preserves */
	A64_FP = 29,
	A64_LR,
	A64_SP, /* in some fields, the zero register */
	A64_GENERAL_REGISTERS,
};

#define A64_NOP 0xd503201fU
#define A64_XPACLRI 0xd50320ffU
#define A64_PACIASP 0xd503233fU
#define A64_PACIBSP 0xd503237fU
#define A64_SIGN_TO_CHECK 0x80U /* turns either into its autiasp or autibsp */
#define A64_BTI 0xd503241fU
#define A64_BTI_FOR_CALLS 0x40U
#define A64_BTI_FOR_JUMPS 0x80U
#define A64_B 0x14000000U
#define A64_BL 0x94000000U
#define A64_BR 0xd61f0000U
#define A64_BLR 0xd63f0000U
#define A64_SVC 0xd4000001U
#define A64_MOVZ 0x52800000U /* 32 bits, like the next */
#define A64_MOVK 0x72800000U
#define A64_IS_64_BITS 0x80000000U
#define A64_ADR 0x10000000U
#define A64_ADRP 0x90000000U
#define A64_ADD 0x91000000U /* 64 bits, and an immediate */
#define A64_LDR 0xf9400000U /* 64 bits, at an unsigned offset */

#define A64_PAGE 4096 /* of adrp */

static inline uint32_t a64_word(const uint8_t *code)
{
	uint32_t word;

	__builtin_memcpy(&word, code, sizeof(word));
	return word;
}

static inline uint32_t a64_bits(uint32_t word, unsigned low, unsigned count)
{
	return word >> low & ((1U << count) - 1);
}

static inline int64_t a64_signed_bits(uint32_t word, unsigned low, unsigned count)
{
	return (int32_t)(word << (32 - low - count)) >> (32 - count);
}

static inline unsigned a64_rd(uint32_t word)
{
	return a64_bits(word, 0, 5);
}

static inline unsigned a64_rn(uint32_t word)
{
	return a64_bits(word, 5, 5);
}

static inline unsigned a64_rm(uint32_t word)
{
	return a64_bits(word, 16, 5);
}

static inline bool a64_is_bti(uint32_t word)
{
	return (word & ~(A64_BTI_FOR_CALLS | A64_BTI_FOR_JUMPS)) == A64_BTI;
}

static inline bool a64_signs_link(uint32_t word)
{
	return word == A64_PACIASP || word == A64_PACIBSP;
}

static inline bool a64_is_b_or_bl(uint32_t word)
{
	return (word & 0x7c000000) == A64_B;
}

static inline bool a64_is_adr(uint32_t word)
{
	return (word & 0x9f000000) == A64_ADR;
}

static inline bool a64_is_adrp(uint32_t word)
{
	return (word & 0x9f000000) == A64_ADRP;
}

static inline bool a64_is_add(uint32_t word)
{
	return (word & 0xffc00000) == A64_ADD;
}

static inline bool a64_is_ldr(uint32_t word)
{
	return (word & 0xffc00000) == A64_LDR;
}

static inline bool a64_is_literal_load(uint32_t word)
{
	return (word & 0x3b000000) == 0x18000000;
}

static inline uint64_t a64_add_immediate(uint32_t word)
{
	return a64_bits(word, 10, 12);
}

static inline uint64_t a64_ldr_offset(uint32_t word)
{
	return a64_bits(word, 10, 12) * sizeof(uint64_t);
}

/* Of adr or adrp. */
static inline uint64_t a64_address_taken(uint32_t word, uint64_t address)
{
	uint64_t offset = (uint64_t)(a64_signed_bits(word, 5, 19) * 4 + a64_bits(word, 29, 2));

	return a64_is_adrp(word) ? align_down(address, A64_PAGE) + offset * A64_PAGE
				 : address + offset;
}

/* The bits that hold an instruction's distance to its target. `count` is 0 if there are none. */
struct a64_field {
	unsigned low, count;
};

#define A64_LITERAL_FIELD ((struct a64_field){ 5, 19 })

static inline struct a64_field a64_branch_field(uint32_t word)
{
	if (a64_is_b_or_bl(word))
		return (struct a64_field){ 0, 26 };
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
		return (struct a64_field){ 5, 19 }; /* b.cond, cbz */
	if ((word & 0x7e000000) == 0x36000000)
		return (struct a64_field){ 5, 14 }; /* tbz */
	if ((word & 0x7e000000) == 0x74000000)
		return (struct a64_field){ 5, 9 }; /* compare and branch, from Armv9.6 */
	return (struct a64_field){};
}

static inline uint64_t a64_target(uint32_t word, uint64_t address, struct a64_field field)
{
	return address + (uint64_t)(a64_signed_bits(word, field.low, field.count) * A64_SIZE);
}
