/*
 * abi: where the calling convention puts arguments and results, and what code does with them.
 *
 * A place is valid at a function's first instruction or, for a result, at its return. The host's
 * folder implements this, in abi.c and abi_flow.c. For the tool only: libmcount links none of it.
 */
#pragma once

#include "arch/arch.h"

enum piece_kind {
	PIECE_GENERAL,  /* the low bytes of a register */
	PIECE_VECTOR,   /* a register's bytes from `value` on */
	PIECE_EXTENDED, /* a register of the floating-point stack */
	PIECE_FRAME,    /* memory at a general register plus `value` */
	PIECE_CONSTANT, /* `value` */
	PIECE_ADDRESS,  /* `value`, an address of the file, once it is loaded */
};

/* Holds `size` bytes of a value, from its byte `at` on. */
struct piece {
	enum piece_kind kind;
	uint32_t number; /* of the register; a general one's is DWARF's */
	uint64_t at, size;
	int64_t value;
};

/* Bytes that no piece holds cannot be located. A place that is all zero locates nothing. */
struct place {
	bool is_indirect; /* the pieces hold the value's address */
	size_t count;
	struct piece pieces[8];
};

static inline void place_add(struct place *place, struct piece piece)
{
	if (place->count < ARRAY_SIZE(place->pieces))
		place->pieces[place->count++] = piece;
}

/* The C convention. */

enum abi_class {
	ABI_INTEGER = 1 << 0,
	ABI_FLOAT = 1 << 1,       /* also the first word of a vector */
	ABI_VECTOR_REST = 1 << 2, /* the other words of a vector, or of a 128-bit float */
	ABI_EXTENDED = 1 << 3,    /* long double, where it has a format of its own */
};

/* All that the convention needs to know of a type. */
struct abi_type {
	uint64_t size, alignment;
	uint8_t classes[64]; /* of each byte: 0 for padding, several in a union */
	uint64_t float_size; /* of each float or vector in it, or 0 if they differ in type */
	bool has_unaligned_member;
	bool needs_address; /* C++: it may not be copied bit by bit */
	bool is_complex;
};

/* What a call's values have used up so far. The result comes first. It starts as zero. */
struct abi_call {
	unsigned generals, vectors;
	uint64_t stack;
};

struct place abi_place_result(struct abi_call *call, const struct abi_type *type);
struct place abi_place_argument(struct abi_call *call, const struct abi_type *type);

/* Of a result that LLVM returns as several scalars. They count from 1, each kind apart. */
struct piece abi_numbered_result(bool is_float, unsigned number, uint64_t size);

/* Whether long double is not IEEE's binary128. */
bool abi_has_extended_float(void);

/* Places that users name. Numbers count from 1. */

/* Of a call whose arguments are all words, or all doubles. */
struct piece abi_numbered_argument(bool is_float, unsigned number, uint64_t size);
struct piece abi_stack_word(unsigned number, uint64_t size);
struct piece abi_return_address(void);

/* A register of arguments or results, by its name in lower case. */
bool abi_register_named(const char *name, struct piece *out);

/* An argument register, by its DWARF number. */
bool abi_register_numbered(unsigned dwarf_number, struct piece *out);

/* Following the code. */

#define ABI_FRAME_ADDRESS (-1) /* as a base register: DWARF's CFA */

/* What a function stores in its frame before it first calls or branches. */
struct abi_prologue {
	struct abi_store {
		int64_t offset; /* from the stack pointer at entry, like those below */
		uint8_t size;
		uint16_t origins[16];
	} stores[96];
	size_t store_count;
	int64_t stack_pointer, frame_pointer; /* once the frame is set up */
	bool has_frame_pointer;
};

void abi_prologue_follow(struct arch_decoder *decoder, const uint8_t *code, size_t size,
			 struct abi_prologue *out);

/* Where the bytes that first arrive at this place in the frame were at the entry. */
struct place abi_prologue_origin(const struct abi_prologue *prologue, int base_register,
				 int64_t offset, uint64_t size);

/* Calls `visit` for any bytes that look like a direct call or jump. It does not decode. */
void abi_visit_transfers(const uint8_t *code, size_t size, uint64_t address,
			 void (*visit)(void *context, uint64_t target, uint64_t next, bool is_call),
			 void *context);

enum abi_use {
	ABI_UNUSED,    /* as far as can be seen */
	ABI_PASSED_ON, /* it is still there at a return */
	ABI_USED,
};

/* What a function does with the result in a register, after a call that returns to `offset`. */
enum abi_use abi_result_use(struct arch_decoder *decoder, const uint8_t *function, size_t size,
			    size_t offset, const struct piece *result);

/* Whether a function, or one that it calls, may change this register. */
bool abi_may_change(struct arch_decoder *decoder, const uint8_t *function, size_t size,
		    const struct piece *result);
