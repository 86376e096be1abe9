/*
 * emit: appends x86-64 instructions to a struct emitter, one for each call.
 *
 * The destination comes first, as in Intel's syntax. Operands have 64 bits unless a width is given.
 * A displacement takes its shortest form, and a branch always has the size that its name says.
 */
#pragma once

#include "arch/emitter.h"
#include "arch/x86_64/code/x86.h"

enum x86_width {
	X86_32_BITS,
	X86_64_BITS,
};

/* Memory operands. */

struct x86_memory {
	enum {
		X86_FROM_REGISTER,
		X86_FROM_RIP,
		X86_FROM_FS,
	} kind;
	enum x86_register base;
	int32_t displacement;
	uint64_t address;
};

static inline struct x86_memory memory_at(enum x86_register base, int32_t displacement)
{
	return (struct x86_memory){ X86_FROM_REGISTER, base, .displacement = displacement };
}

/* Relative to rip, so within 2 GiB of the instruction. */
static inline struct x86_memory memory_near(uint64_t address)
{
	return (struct x86_memory){ X86_FROM_RIP, .address = address };
}

/* Relative to %fs, the thread pointer. */
static inline struct x86_memory memory_in_thread(int32_t offset)
{
	return (struct x86_memory){ X86_FROM_FS, .displacement = offset };
}

/* The parts of an instruction. */

enum x86_mode {
	X86_MODE_PLAIN,
	X86_MODE_DISPLACED_8,
	X86_MODE_DISPLACED_32,
	X86_MODE_REGISTER,
};

/* A register's number in instructions. */
static inline unsigned x86_encoding_of(enum x86_register reg)
{
	static const uint8_t first_eight[] = { 0, 2, 1, 3, 6, 7, 5, 4 };

	return reg < X86_R8 ? first_eight[reg] : reg;
}

/* A SIB byte has the same layout: scale, index and base. */
static inline unsigned x86_modrm(unsigned mode, unsigned reg, unsigned rm)
{
	return mode << 6 | (reg & 7) << 3 | (rm & 7);
}

/* Emits nothing if the instruction needs no REX prefix. `reg` and `rm` are encodings. */
static inline void emit_rex(struct emitter *out, enum x86_width width, unsigned reg, unsigned rm)
{
	unsigned bits = (width == X86_64_BITS) << 3 | reg >> 3 << 2 | rm >> 3;

	if (bits)
		emit_byte(out, 0x40 | bits);
}

/* The offset of `target` from the end of the instruction, which is `trailing` bytes further on. */
static inline void emit_offset(struct emitter *out, uint64_t target, size_t trailing)
{
	int64_t offset = (int64_t)(target - (emitter_here(out) + sizeof(int32_t) + trailing));

	out->out_of_reach |= offset != (int32_t)offset;
	emit_u32(out, (uint32_t)offset);
}

/* The last byte of a short branch. */
static inline void emit_short_offset(struct emitter *out, uint64_t target)
{
	int64_t offset = (int64_t)(target - (emitter_here(out) + 1));

	out->out_of_reach |= offset != (int8_t)offset;
	emit_byte(out, (unsigned)offset);
}

/*
 * An instruction with a memory operand, up to its immediate of `trailing` bytes. `reg` is the
 * encoding of its other operand, or extends the opcode.
 */
static inline void emit_with_memory(struct emitter *out, enum x86_width width, unsigned opcode,
				    unsigned reg, struct x86_memory memory, size_t trailing)
{
	/* These stand where rsp and rbp would, so those two and r12 and r13 take longer forms. */
	const unsigned has_sib = 4, no_index = 4, no_base = 5;
	unsigned base = memory.kind == X86_FROM_REGISTER ? x86_encoding_of(memory.base) : no_base;
	int32_t displacement = memory.displacement;

	if (memory.kind == X86_FROM_FS)
		emit_byte(out, X86_OPCODE_FS_PREFIX);
	emit_rex(out, width, reg, base);
	emit_byte(out, opcode);
	if (memory.kind == X86_FROM_RIP) {
		emit_byte(out, x86_modrm(X86_MODE_PLAIN, reg, no_base));
		return emit_offset(out, memory.address, trailing);
	}
	if (memory.kind == X86_FROM_FS) {
		emit_byte(out, x86_modrm(X86_MODE_PLAIN, reg, has_sib));
		emit_byte(out, x86_modrm(0, no_index, no_base));
		return emit_u32(out, (uint32_t)displacement);
	}

	enum x86_mode mode = displacement != (int8_t)displacement  ? X86_MODE_DISPLACED_32
			     : displacement || base % 8 == no_base ? X86_MODE_DISPLACED_8
								   : X86_MODE_PLAIN;

	emit_byte(out, x86_modrm(mode, reg, base));
	if (base % 8 == has_sib)
		emit_byte(out, x86_modrm(0, no_index, base));
	if (mode == X86_MODE_DISPLACED_8)
		emit_byte(out, (unsigned)displacement);
	else if (mode == X86_MODE_DISPLACED_32)
		emit_u32(out, (uint32_t)displacement);
}

/* Data. None of these changes the flags. A constant is sign-extended to a width of 64 bits. */

static inline void emit_lea(struct emitter *out, enum x86_register to, struct x86_memory memory)
{
	emit_with_memory(out, X86_64_BITS, X86_OPCODE_LEA, x86_encoding_of(to), memory, 0);
}

static inline void emit_move_constant(struct emitter *out, enum x86_width width,
				      enum x86_register to, int32_t value)
{
	unsigned number = x86_encoding_of(to);

	emit_rex(out, width, 0, number);
	if (width == X86_64_BITS) {
		emit_byte(out, X86_OPCODE_STORE_CONSTANT);
		emit_byte(out, x86_modrm(X86_MODE_REGISTER, 0, number));
	} else {
		emit_byte(out, X86_OPCODE_MOVE_CONSTANT + number % 8);
	}
	emit_u32(out, (uint32_t)value);
}

static inline void emit_store_constant(struct emitter *out, enum x86_width width,
				       struct x86_memory to, int32_t value)
{
	emit_with_memory(out, width, X86_OPCODE_STORE_CONSTANT, 0, to, sizeof(value));
	emit_u32(out, (uint32_t)value);
}

static inline void emit_exchange(struct emitter *out, enum x86_register first,
				 enum x86_register second)
{
	unsigned reg = x86_encoding_of(first), rm = x86_encoding_of(second);

	emit_rex(out, X86_64_BITS, reg, rm);
	if (first == X86_RAX)
		return emit_byte(out, X86_OPCODE_EXCHANGE_WITH_RAX + rm % 8);
	emit_byte(out, X86_OPCODE_EXCHANGE);
	emit_byte(out, x86_modrm(X86_MODE_REGISTER, reg, rm));
}

static inline void emit_load(struct emitter *out, enum x86_register to, struct x86_memory from)
{
	emit_with_memory(out, X86_64_BITS, 0x8b, x86_encoding_of(to), from, 0);
}

static inline void emit_store(struct emitter *out, struct x86_memory to, enum x86_register from)
{
	emit_with_memory(out, X86_64_BITS, 0x89, x86_encoding_of(from), to, 0);
}

/* From any address. */
static inline void emit_load_rax_far(struct emitter *out, uint64_t address)
{
	emit_rex(out, X86_64_BITS, 0, 0);
	emit_byte(out, 0xa1);
	emit_u32(out, (uint32_t)address);
	emit_u32(out, (uint32_t)(address >> 32));
}

/* Arithmetic, which changes the flags. */

enum x86_operation {
	X86_ADD = 0,
	X86_SUBTRACT = 5,
	X86_COMPARE = 7,
};

static inline void emit_operate(struct emitter *out, enum x86_operation operation,
				enum x86_register to, struct x86_memory from)
{
	emit_with_memory(out, X86_64_BITS, operation << 3 | 3, x86_encoding_of(to), from, 0);
}

static inline void emit_with_registers(struct emitter *out, unsigned opcode, enum x86_register to,
				       enum x86_register from)
{
	emit_rex(out, X86_64_BITS, x86_encoding_of(from), x86_encoding_of(to));
	emit_byte(out, opcode);
	emit_byte(out, x86_modrm(X86_MODE_REGISTER, x86_encoding_of(from), x86_encoding_of(to)));
}

static inline void emit_subtract(struct emitter *out, enum x86_register to, enum x86_register from)
{
	emit_with_registers(out, X86_SUBTRACT << 3 | 1, to, from);
}

static inline void emit_test(struct emitter *out, enum x86_register reg)
{
	emit_with_registers(out, 0x85, reg, reg);
}

static inline void emit_compare_rax(struct emitter *out, int32_t value)
{
	emit_rex(out, X86_64_BITS, 0, 0);
	emit_byte(out, X86_COMPARE << 3 | 5);
	emit_u32(out, (uint32_t)value);
}

static inline void emit_compare_byte(struct emitter *out, struct x86_memory byte, uint8_t value)
{
	emit_with_memory(out, X86_32_BITS, 0x80, X86_COMPARE, byte, sizeof(value));
	emit_byte(out, value);
}

/* One instruction, so a signal's handler comes before it or after it. */
static inline void emit_increment(struct emitter *out, struct x86_memory word)
{
	emit_with_memory(out, X86_64_BITS, X86_OPCODE_INDIRECT, 0, word, 0);
}

/* lahf; seto al. pushf and popf would cost ten times as much. */
static inline void emit_flags_to_ax(struct emitter *out)
{
	emit_byte(out, 0x9f);
	emit_byte(out, X86_OPCODE_ESCAPE);
	emit_byte(out, 0x90);
	emit_byte(out, x86_modrm(X86_MODE_REGISTER, 0, 0));
}

/* add al, 0x7f, which overflows if al is 1; sahf */
static inline void emit_flags_from_ax(struct emitter *out)
{
	emit_byte(out, X86_ADD << 3 | 4);
	emit_byte(out, INT8_MAX);
	emit_byte(out, 0x9e);
}

/* The stack. These move 64 bits without a REX prefix. */

static inline void emit_push_constant(struct emitter *out, int32_t value)
{
	emit_byte(out, X86_OPCODE_PUSH_CONSTANT);
	emit_u32(out, (uint32_t)value);
}

static inline void emit_push_memory(struct emitter *out, struct x86_memory from)
{
	emit_with_memory(out, X86_32_BITS, X86_OPCODE_INDIRECT, X86_INDIRECT_PUSH, from, 0);
}

/* An operand that is based on rsp counts from its value after the pop. */
static inline void emit_pop_memory(struct emitter *out, struct x86_memory to)
{
	emit_with_memory(out, X86_32_BITS, X86_OPCODE_POP_MEMORY, 0, to, 0);
}

/* Control. A call, a jump and a branch end in an offset of 32 bits. */

static inline void emit_call(struct emitter *out, uint64_t target)
{
	emit_byte(out, X86_OPCODE_CALL);
	emit_offset(out, target, 0);
}

static inline void emit_jump(struct emitter *out, uint64_t target)
{
	emit_byte(out, X86_OPCODE_JUMP);
	emit_offset(out, target, 0);
}

enum {
	X86_IF_NOT_BELOW = 3,
	X86_IF_ZERO = 4,
};

/* `condition` is the low four bits of a conditional branch's opcode. */
static inline void emit_branch(struct emitter *out, unsigned condition, uint64_t target)
{
	const unsigned near_branch = 0x80;

	emit_byte(out, X86_OPCODE_ESCAPE);
	emit_byte(out, near_branch + condition);
	emit_offset(out, target, 0);
}

static inline void emit_short_jump(struct emitter *out, uint64_t target)
{
	emit_byte(out, X86_OPCODE_SHORT_JUMP);
	emit_short_offset(out, target);
}

static inline void emit_call_through(struct emitter *out, struct x86_memory pointer)
{
	emit_with_memory(out, X86_32_BITS, X86_OPCODE_INDIRECT, X86_INDIRECT_CALL, pointer, 0);
}

static inline void emit_jump_through(struct emitter *out, struct x86_memory pointer)
{
	emit_with_memory(out, X86_32_BITS, X86_OPCODE_INDIRECT, X86_INDIRECT_JUMP, pointer, 0);
}

static inline void emit_endbr64(struct emitter *out)
{
	emit_u32(out, 0xfa1e0ff3);
}

static inline void emit_syscall(struct emitter *out)
{
	emit_byte(out, X86_OPCODE_ESCAPE);
	emit_byte(out, 0x05);
}
