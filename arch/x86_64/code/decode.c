/* decode: capstone's one home. An instruction is moved only if capstone and the skim agree. */
#include <capstone.h>

#include "arch/x86_64/code/code.h"

bool x86_open_decoder(struct arch_decoder *decoder)
{
	*decoder = (struct arch_decoder){};
	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->handle) != CS_ERR_OK)
		return false;
	cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
	decoder->instruction = cs_malloc(decoder->handle);
	return decoder->instruction;
}

void x86_close_decoder(struct arch_decoder *decoder)
{
	if (decoder->instruction)
		cs_free(decoder->instruction, 1);
	cs_close(&decoder->handle);
}

static bool disassemble(struct arch_decoder *decoder, const uint8_t *code, size_t room,
			uint64_t address)
{
	return cs_disasm_iter(decoder->handle, &code, &room, &address, decoder->instruction);
}

/* The address that the instruction names relative to itself, or 0. */
static uint64_t relative_target(const struct arch_decoder *decoder)
{
	const cs_insn *instruction = decoder->instruction;
	const cs_x86 *x86 = &instruction->detail->x86;
	bool branches = cs_insn_group(decoder->handle, instruction, X86_GRP_BRANCH_RELATIVE) ||
			cs_insn_group(decoder->handle, instruction, X86_GRP_JUMP) ||
			cs_insn_group(decoder->handle, instruction, X86_GRP_CALL);

	for (const cs_x86_op *operand = x86->operands; operand < x86->operands + x86->op_count;
	     operand++) {
		if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP)
			return instruction->address + instruction->size + operand->mem.disp;
		if (operand->type == X86_OP_IMM && branches)
			return operand->imm;
	}
	return 0;
}

bool x86_decode(struct arch_decoder *decoder, const uint8_t *code, size_t room, uint64_t address,
		struct arch_instruction *out)
{
	if (!x86_skim(code, room, address, out))
		return false;
	if ((out->traits & TRAIT_UNCONVENTIONAL) && out->flow != FLOW_RETURN)
		return false;

	uint64_t key = 1;

	for (size_t i = 0; i < MIN(out->size, 7); i++)
		key = key << 8 | code[i];

	uint64_t *known = &decoder->known_plain[key * 0x9e3779b97f4a7c15ULL >> 56];
	bool plain = out->size <= 7 && !out->target;

	if (plain && *known == key)
		return true;
	if (!disassemble(decoder, code, out->size, address))
		return out->traits & (TRAIT_VECTOR | TRAIT_LANDING_PAD | TRAIT_FILLER);
	if (decoder->instruction->size != out->size || relative_target(decoder) != out->target)
		return false;
	if (plain)
		*known = key;
	return true;
}

/* Following a loaded pointer. */

enum use {
	USE_NONE,
	USE_CALLS,
	USE_REPLACES,
	USE_OTHER
};

static const struct {
	uint16_t names[5]; /* 64, 32, 16, 8 and high 8 bits */
	bool survives_calls;
	bool may_be_argument; /* so a call may be its reader, unless it goes through it */
} registers[] = {
	{ { X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH }, true, false },
	{ { X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL }, true, false },
	{ { X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B }, true, false },
	{ { X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B }, true, false },
	{ { X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B }, true, false },
	{ { X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B }, true, false },
	{ { X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B }, false, false },
	{ { X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH }, false, false },
	{ { X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH }, false, true },
	{ { X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH }, false, true },
	{ { X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL }, false, true },
	{ { X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL }, false, true },
	{ { X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B }, false, true },
	{ { X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B }, false, true },
	{ { X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B }, false, true },
};

static bool names_register(size_t which, unsigned name)
{
	for (size_t i = 0; i < ARRAY_SIZE(registers[which].names); i++)
		if (name && registers[which].names[i] == name)
			return true;
	return false;
}

static enum use use_of(const cs_insn *instruction, size_t which)
{
	const cs_detail *detail = instruction->detail;
	const cs_x86_op *operands = detail->x86.operands;
	unsigned id = instruction->id, mentions = 0;

	for (size_t i = 0; i < detail->regs_read_count; i++)
		if (names_register(which, detail->regs_read[i]))
			return USE_OTHER;
	for (size_t i = 0; i < detail->x86.op_count && id != X86_INS_NOP; i++) {
		if (operands[i].type == X86_OP_MEM &&
		    (names_register(which, operands[i].mem.base) ||
		     names_register(which, operands[i].mem.index)))
			return USE_OTHER;
		if (operands[i].type == X86_OP_REG && names_register(which, operands[i].reg))
			mentions |= 1U << i;
	}
	if (!mentions)
		return USE_NONE;
	if (id == X86_INS_CALL || id == X86_INS_JMP)
		return USE_CALLS;

	bool assigns = id == X86_INS_MOV || id == X86_INS_MOVABS || id == X86_INS_LEA ||
		       id == X86_INS_POP || id == X86_INS_MOVZX || id == X86_INS_MOVSX ||
		       id == X86_INS_MOVSXD;
	bool replaces = (assigns && mentions == 1) || (id == X86_INS_XOR && mentions == 3);

	return replaces && operands[0].size >= 4 ? USE_REPLACES : USE_OTHER;
}

struct walk {
	size_t starts[128]; /* of the paths found so far */
	size_t count;
	bool called;
};

static bool walk_add(struct walk *walk, size_t start)
{
	for (size_t i = 0; i < walk->count; i++)
		if (walk->starts[i] == start)
			return true;
	if (walk->count == ARRAY_SIZE(walk->starts))
		return false;
	walk->starts[walk->count++] = start;
	return true;
}

/* Follows one straight path. False if the pointer may be seen on it. */
static bool walk_path(struct arch_decoder *decoder, struct walk *walk, const uint8_t *function,
		      size_t size, size_t at, size_t which)
{
	struct arch_instruction skimmed;

	for (; at < size; at += skimmed.size) {
		if (!x86_skim(function + at, size - at, at, &skimmed) ||
		    !disassemble(decoder, function + at, skimmed.size, at))
			return false;

		enum use use = use_of(decoder->instruction, which);

		walk->called |= use == USE_CALLS;
		if (use == USE_OTHER)
			return false;
		if (use == USE_REPLACES || skimmed.flow == FLOW_TRAP ||
		    (arch_flow_is_call(skimmed.flow) && !registers[which].survives_calls))
			return true;
		if (skimmed.flow == FLOW_INDIRECT_JUMP || skimmed.flow == FLOW_RETURN)
			return use == USE_CALLS;
		if (skimmed.flow == FLOW_JUMP || skimmed.flow == FLOW_BRANCH) {
			if (skimmed.target >= size || !walk_add(walk, skimmed.target))
				return false;
			if (skimmed.flow == FLOW_JUMP)
				return true;
		}
	}
	return true; /* it ends in a call that does not return */
}

/* The place in `registers` of the one that the decoded instruction loads, or their count. */
static size_t loaded_register(const struct arch_decoder *decoder)
{
	unsigned loaded = decoder->instruction->detail->x86.operands[0].reg;
	size_t which = 0;

	while (which < ARRAY_SIZE(registers) && registers[which].names[0] != loaded)
		which++;
	return which;
}

/* mov %REGISTER, (%rsp); ret */
static bool returns_to_register(struct arch_decoder *decoder, const uint8_t *code, size_t room,
				size_t which)
{
	if (!disassemble(decoder, code, room, 0) || decoder->instruction->id != X86_INS_MOV)
		return false;

	const cs_x86_op *operands = decoder->instruction->detail->x86.operands;
	size_t size = decoder->instruction->size;
	struct arch_instruction next;

	return operands[0].type == X86_OP_MEM && operands[0].mem.base == X86_REG_RSP &&
	       !operands[0].mem.index && !operands[0].mem.disp && operands[1].type == X86_OP_REG &&
	       operands[1].reg == registers[which].names[0] &&
	       x86_skim(code + size, room - size, 0, &next) && next.flow == FLOW_RETURN;
}

bool x86_pointer_goes_to_thunk(struct arch_decoder *decoder, const uint8_t *code, size_t size,
			       const uint8_t *thunk, size_t room)
{
	if (!disassemble(decoder, code, size, 0))
		return false;

	size_t which = loaded_register(decoder);

	if (which == ARRAY_SIZE(registers) || registers[which].survives_calls)
		return false;
	for (size_t at = decoder->instruction->size; at < size; at += decoder->instruction->size)
		if (!disassemble(decoder, code + at, size - at, at) ||
		    use_of(decoder->instruction, which) != USE_NONE)
			return false;
	return returns_to_register(decoder, thunk, room, which);
}

bool x86_pointer_is_only_called(struct arch_decoder *decoder, const uint8_t *function, size_t size,
				size_t load)
{
	if (!disassemble(decoder, function + load, size - load, load))
		return false;

	struct walk walk = { .starts = { load + decoder->instruction->size }, .count = 1 };
	size_t which = loaded_register(decoder);

	if (which == ARRAY_SIZE(registers) || registers[which].may_be_argument)
		return false;
	for (size_t i = 0; i < walk.count; i++)
		if (!walk_path(decoder, &walk, function, size, walk.starts[i], which))
			return false;
	return walk.called;
}

/* Following a system call's registers. */

static bool is_one_of(unsigned name, unsigned whole)
{
	size_t which = 0;

	while (registers[which].names[0] != whole)
		which++;
	return names_register(which, name);
}

static struct arch_value value_written(const cs_insn *instruction, struct arch_value first)
{
	const cs_x86_op *operands = instruction->detail->x86.operands;
	bool copies = instruction->id == X86_INS_MOV || instruction->id == X86_INS_MOVSXD;

	if (copies && operands[1].type == X86_OP_IMM)
		return (struct arch_value){ VALUE_IS_CONSTANT, (uint64_t)operands[1].imm };
	if (copies && operands[1].type == X86_OP_REG && is_one_of(operands[1].reg, X86_REG_RDI))
		return first;
	return (struct arch_value){};
}

bool x86_follow_system_call(struct arch_decoder *decoder, const uint8_t *code, size_t size,
			    struct arch_system_call *call)
{
	if (!disassemble(decoder, code, size, 0))
		return false;

	const cs_insn *instruction = decoder->instruction;
	const cs_x86 *x86 = &instruction->detail->x86;
	unsigned id = instruction->id;

	if (!x86->op_count || x86->operands[0].type != X86_OP_REG || id == X86_INS_CMP ||
	    id == X86_INS_TEST || id == X86_INS_PUSH)
		return id == X86_INS_SYSCALL;
	if (is_one_of(x86->operands[0].reg, X86_REG_RAX))
		call->number = value_written(instruction, call->first_argument);
	else if (is_one_of(x86->operands[0].reg, X86_REG_RDI))
		call->first_argument = value_written(instruction, call->first_argument);
	return false;
}

bool x86_uses_constant(const uint8_t *code, size_t size, uint64_t value)
{
	size_t width = value > UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t);

	for (size_t at = 0; at + width <= size; at++)
		if (code[at] == (uint8_t)value && !__builtin_memcmp(code + at, &value, width))
			return true;
	return false;
}
