/* abi_flow: follows arguments through a prologue, and results into their callers. */
#include <capstone.h>

#include "arch/abi_origin.h"

enum {
	REGISTERS = 2 * VECTORS
};

static int register_number(unsigned name)
{
	static const uint16_t names[4][8] = {
		{ X86_REG_RAX, X86_REG_RDX, X86_REG_RCX, X86_REG_RBX, X86_REG_RSI, X86_REG_RDI,
		  X86_REG_RBP, X86_REG_RSP },
		{ X86_REG_EAX, X86_REG_EDX, X86_REG_ECX, X86_REG_EBX, X86_REG_ESI, X86_REG_EDI,
		  X86_REG_EBP, X86_REG_ESP },
		{ X86_REG_AX, X86_REG_DX, X86_REG_CX, X86_REG_BX, X86_REG_SI, X86_REG_DI,
		  X86_REG_BP, X86_REG_SP },
		{ X86_REG_AL, X86_REG_DL, X86_REG_CL, X86_REG_BL, X86_REG_SIL, X86_REG_DIL,
		  X86_REG_BPL, X86_REG_SPL },
	};
	static const uint16_t eighth[4] = { X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B };
	static const uint16_t high[4] = { X86_REG_AH, X86_REG_DH, X86_REG_CH, X86_REG_BH };
	static const uint16_t vector[4] = { X86_REG_XMM0, X86_REG_YMM0, X86_REG_ZMM0,
					    X86_REG_ZMM0 };

	for (int width = 0; width < 4; width++) {
		for (int number = 0; number < 8; number++)
			if (names[width][number] == name)
				return number;
		if (name - eighth[width] < 8)
			return X86_R8 + (int)(name - eighth[width]);
		if (name - vector[width] < 16)
			return VECTORS + (int)(name - vector[width]);
		if (name == high[width])
			return width;
	}
	return NO_REGISTER;
}

/* The register that an operand is, unless it is not the low part of one. */
static int operand_register(const cs_x86_op *operand)
{
	if (operand->type != X86_OP_REG || operand->reg == X86_REG_AH ||
	    operand->reg == X86_REG_BH || operand->reg == X86_REG_CH || operand->reg == X86_REG_DH)
		return NO_REGISTER;
	return register_number(operand->reg);
}

/* Addresses are offsets in `code`. NULL for what capstone does not know. */
static const cs_insn *decode_at(struct arch_decoder *decoder, const uint8_t *code, size_t size,
				uint64_t offset)
{
	if (offset >= size)
		return NULL;
	code += offset;
	size -= offset;
	if (!cs_disasm_iter(decoder->handle, &code, &size, &offset, decoder->instruction))
		return NULL;
	return decoder->instruction;
}

static bool in_group(const struct arch_decoder *decoder, unsigned group)
{
	return cs_insn_group(decoder->handle, decoder->instruction, group);
}

static bool is_named(const cs_insn *instruction, const char *start)
{
	const char *name = instruction->mnemonic + (instruction->mnemonic[0] == 'v');

	return !__builtin_strncmp(name, start, __builtin_strlen(start));
}

struct access {
	uint32_t read, written; /* a bit for each register */
};

static uint32_t register_bits(const uint16_t *names, size_t count)
{
	uint32_t bits = 0;

	for (size_t i = 0; i < count; i++)
		if (register_number(names[i]) != NO_REGISTER)
			bits |= 1U << register_number(names[i]);
	return bits;
}

static uint32_t register_bit(unsigned name)
{
	return register_bits(&(uint16_t){ (uint16_t)name }, 1);
}

/* From the operands' order: capstone's own account of vector instructions has gaps. */
static struct access access_of(const cs_insn *instruction)
{
	const cs_detail *detail = instruction->detail;
	const cs_x86_op *operands = detail->x86.operands;
	size_t count = detail->x86.op_count;
	struct access access = { register_bits(detail->regs_read, detail->regs_read_count),
				 register_bits(detail->regs_write, detail->regs_write_count) };
	bool only_reads = instruction->id == X86_INS_CMP || instruction->id == X86_INS_TEST ||
			  instruction->id == X86_INS_BT || is_named(instruction, "ucomi") ||
			  is_named(instruction, "comi") || instruction->id == X86_INS_CALL;
	bool updates = is_named(instruction, "add") || is_named(instruction, "mul") ||
		       is_named(instruction, "sub") || is_named(instruction, "div");
	bool clears = !only_reads && count >= 2 && operands[count - 1].type == X86_OP_REG &&
		      operands[count - 2].type == X86_OP_REG &&
		      operands[count - 1].reg == operands[count - 2].reg &&
		      (is_named(instruction, "xor") || is_named(instruction, "pxor") ||
		       is_named(instruction, "sbb") || is_named(instruction, "pcmp"));

	/* Compilers push any register to align the stack. */
	if (instruction->id == X86_INS_NOP || instruction->id == X86_INS_PUSH)
		return (struct access){};
	for (size_t i = 0; i < count; i++) {
		uint32_t bit = operands[i].type == X86_OP_REG ? register_bit(operands[i].reg) : 0;

		if (operands[i].type == X86_OP_MEM)
			access.read |= register_bit(operands[i].mem.base) |
				       register_bit(operands[i].mem.index);
		if (!only_reads && (!i || (operands[i].access & CS_AC_WRITE)))
			access.written |= bit;
		if (!clears && (i || only_reads || (updates && count == 2) ||
				(bit < 1U << VECTORS && (operands[i].access & CS_AC_READ))))
			access.read |= bit;
	}
	return access;
}

/* The prologue. */

struct machine {
	struct abi_prologue *prologue;
	uint16_t origins[REGISTERS][REGISTER_BYTES];
	int64_t stack_pointer;
};

static bool frame_offset(const struct machine *machine, const cs_x86_op *operand, int64_t *out)
{
	if (operand->type != X86_OP_MEM || operand->mem.index || operand->mem.segment)
		return false;
	if (operand->mem.base == X86_REG_RSP)
		*out = machine->stack_pointer + operand->mem.disp;
	else if (operand->mem.base == X86_REG_RBP && machine->prologue->has_frame_pointer)
		*out = machine->prologue->frame_pointer + operand->mem.disp;
	else
		return false;
	return true;
}

/* How many bytes the instruction carries unchanged from its second operand to its first. */
static size_t copied_size(const cs_insn *instruction)
{
	const cs_x86 *x86 = &instruction->detail->x86;

	if (x86->op_count != 2)
		return 0;
	switch (instruction->id) {
	case X86_INS_MOVSS:
	case X86_INS_VMOVSS:
	case X86_INS_MOVD:
	case X86_INS_VMOVD:
		return 4;
	case X86_INS_MOVSD:
	case X86_INS_VMOVSD:
	case X86_INS_MOVQ:
	case X86_INS_VMOVQ:
	case X86_INS_MOVLPS:
	case X86_INS_MOVLPD:
		return 8;
	case X86_INS_MOV:
	case X86_INS_MOVZX:
	case X86_INS_MOVSX:
	case X86_INS_MOVSXD:
		return MIN(x86->operands[0].size, x86->operands[1].size);
	default:
		break;
	}
	if (is_named(instruction, "movap") || is_named(instruction, "movup") ||
	    is_named(instruction, "movdq"))
		return REGISTER_BYTES;
	return 0;
}

static void move_data(struct machine *machine, const cs_insn *instruction)
{
	const cs_x86_op *to = instruction->detail->x86.operands, *from = to + 1;
	size_t size = copied_size(instruction);
	int source = size ? operand_register(from) : NO_REGISTER;
	int target = size ? operand_register(to) : NO_REGISTER;
	uint32_t written = access_of(instruction).written;
	struct abi_store store = { .size = (uint8_t)(size ? size : MIN(to->size, REGISTER_BYTES)) };
	int64_t offset;

	for (size_t i = 0; i < size; i++) {
		if (source != NO_REGISTER)
			store.origins[i] = machine->origins[source][i];
		else if (frame_offset(machine, from, &offset))
			store.origins[i] =
				origin_in_frame(machine->prologue, offset + (int64_t)i, true);
	}
	for (int number = 0; number < REGISTERS; number++)
		for (size_t i = 0; ((written >> number) & 1) && i < REGISTER_BYTES; i++)
			machine->origins[number][i] = number == target ? store.origins[i] : 0;
	if (instruction->detail->x86.op_count && instruction->id != X86_INS_CMP &&
	    frame_offset(machine, to, &store.offset))
		origin_add_store(machine->prologue, store, source);
}

/* False once the frame is taken down, or the stack pointer is lost. */
static bool follow_instruction(struct machine *machine, const cs_insn *instruction)
{
	const cs_x86 *x86 = &instruction->detail->x86;
	int target = x86->op_count == 2 ? operand_register(&x86->operands[0]) : NO_REGISTER;
	const cs_x86_op *from = &x86->operands[1];
	bool is_immediate = x86->op_count == 2 && from->type == X86_OP_IMM;

	if (instruction->id == X86_INS_PUSH) {
		machine->stack_pointer -= 8;
	} else if (target == X86_RSP && is_immediate && instruction->id == X86_INS_SUB) {
		machine->stack_pointer -= from->imm;
	} else if (target == X86_RSP && is_immediate && instruction->id == X86_INS_AND) {
		machine->stack_pointer -= REALIGNMENT;
	} else if (target == X86_RBP && instruction->id == X86_INS_MOV &&
		   operand_register(from) == X86_RSP) {
		machine->prologue->frame_pointer = machine->stack_pointer;
		machine->prologue->has_frame_pointer = true;
	} else if (access_of(instruction).written & 1U << X86_RSP) {
		return false;
	} else if (instruction->id != X86_INS_AND || !is_immediate || from->imm != 1) {
		move_data(machine, instruction); /* "and 1" is how LLVM widens a bool */
	}
	return true;
}

void abi_prologue_follow(struct arch_decoder *decoder, const uint8_t *code, size_t size,
			 struct abi_prologue *out)
{
	struct machine machine = { .prologue = out };
	uint64_t offset = 0;

	out->store_count = 0;
	out->has_frame_pointer = false;
	for (int number = 0; number < REGISTERS; number++)
		for (size_t i = 0; i < (number < VECTORS ? 8 : REGISTER_BYTES); i++)
			machine.origins[number][i] = register_origin(number, i);
	for (size_t i = 0; i < LONGEST_PROLOGUE && out->store_count < ARRAY_SIZE(out->stores);
	     i++) {
		const cs_insn *instruction = decode_at(decoder, code, size, offset);

		if (!instruction || in_group(decoder, X86_GRP_JUMP) ||
		    in_group(decoder, X86_GRP_CALL) || in_group(decoder, X86_GRP_RET) ||
		    !follow_instruction(&machine, instruction))
			break;
		offset += instruction->size;
	}
	out->stack_pointer = machine.stack_pointer;
}

/* Results. */

void abi_visit_transfers(const uint8_t *code, size_t size, uint64_t address,
			 void (*visit)(void *context, uint64_t target, uint64_t next, bool is_call),
			 void *context)
{
	for (size_t next = X86_JUMP_SIZE; next <= size; next++) {
		uint8_t opcode = code[next - X86_JUMP_SIZE];
		int32_t distance;

		if (opcode != X86_OPCODE_CALL && opcode != X86_OPCODE_JUMP)
			continue;
		__builtin_memcpy(&distance, code + next - sizeof(distance), sizeof(distance));
		visit(context, address + next + (uint64_t)(int64_t)distance, address + next,
		      opcode == X86_OPCODE_CALL);
	}
}

static uint32_t bit_of_piece(const struct piece *piece)
{
	if (piece->kind == PIECE_GENERAL)
		return 1U << piece->number;
	return piece->kind == PIECE_VECTOR ? 1U << (VECTORS + piece->number) : 0;
}

enum abi_use abi_result_use(struct arch_decoder *decoder, const uint8_t *function, size_t size,
			    size_t offset, const struct piece *result)
{
	uint64_t paths[LONGEST_SEARCH + 2] = { offset };
	enum abi_use use = ABI_UNUSED;

	/* Breadth first, so that a loop cannot use up the search. */
	for (size_t done = 0, count = 1; done < count && count <= LONGEST_SEARCH; done++) {
		const cs_insn *instruction = decode_at(decoder, function, size, paths[done]);

		if (!instruction)
			continue;

		struct access access = access_of(instruction);
		const cs_x86_op *operand = instruction->detail->x86.operands;

		if (access.read & bit_of_piece(result))
			return ABI_USED;
		if (in_group(decoder, X86_GRP_RET))
			use = ABI_PASSED_ON;
		if (in_group(decoder, X86_GRP_JUMP) && operand->type == X86_OP_IMM)
			paths[count++] = (uint64_t)operand->imm;
		if (!(access.written & bit_of_piece(result)) && instruction->id != X86_INS_JMP &&
		    instruction->id != X86_INS_UD2 && !in_group(decoder, X86_GRP_RET) &&
		    !in_group(decoder, X86_GRP_CALL))
			paths[count++] = paths[done] + instruction->size;
	}
	return use;
}

bool abi_may_change(struct arch_decoder *decoder, const uint8_t *function, size_t size,
		    const struct piece *result)
{
	for (uint64_t offset = 0; offset < size; offset += decoder->instruction->size) {
		const cs_insn *instruction = decode_at(decoder, function, size, offset);

		if (!instruction)
			return false;

		const cs_x86_op *operand = instruction->detail->x86.operands;
		bool leaves = in_group(decoder, X86_GRP_JUMP) &&
			      (operand->type != X86_OP_IMM || (uint64_t)operand->imm >= size);

		if (leaves || in_group(decoder, X86_GRP_CALL) ||
		    (access_of(instruction).written & bit_of_piece(result)))
			return true;
	}
	return false;
}
