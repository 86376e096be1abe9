/* abi_flow: follows arguments through a prologue, and results into their callers. */
#include "arch/aarch64/code/code.h"
#include "arch/abi_origin.h"

enum {
	REGISTERS = 2 * A64_VECTORS,
	WORD = 8,
};

struct value {
	enum {
		VALUE_BYTES,
		VALUE_CONSTANT,
		VALUE_IN_FRAME, /* an address, as an offset from the stack pointer at entry */
	} kind;
	int64_t number;
	uint16_t origins[REGISTER_BYTES];
};

struct machine {
	struct abi_prologue *prologue;
	struct value values[REGISTERS];
};

/* In most instructions, the stack pointer's number names a register that holds zero. */
static struct value read_value(const struct machine *machine, unsigned number)
{
	return number == A64_SP ? (struct value){ .kind = VALUE_CONSTANT }
				: machine->values[number];
}

static struct value part_of(struct value whole, size_t from, size_t size)
{
	struct value part = {};

	for (size_t i = 0; i < size && from + i < REGISTER_BYTES; i++)
		part.origins[i] = whole.origins[from + i];
	return part;
}

static struct value with_part(struct value whole, size_t at, struct value part, size_t size)
{
	whole.kind = VALUE_BYTES;
	for (size_t i = 0; i < size && at + i < REGISTER_BYTES; i++)
		whole.origins[at + i] = part.origins[i];
	return whole;
}

static struct value sum_of(struct value base, uint32_t word, int64_t amount)
{
	if (base.kind == VALUE_BYTES)
		return (struct value){};
	base.number += a64_bits(word, 30, 1) ? -amount : amount;
	return base;
}

/* bfm, sbfm and ubfm, where they move whole bytes. */
static struct value moved_field(const struct machine *machine, uint32_t word, size_t width)
{
	unsigned rotation = a64_bits(word, 16, 6), last = a64_bits(word, 10, 6);
	struct value source = read_value(machine, a64_rn(word)), rest = {};

	if (rotation % 8 || (last % 8 != 7 && last))
		return rest;
	if (a64_bits(word, 29, 2) == 1)
		rest = part_of(read_value(machine, a64_rd(word)), 0, width);
	if (last < rotation)
		return with_part(rest, width - rotation / 8, source, last / 8 + 1);
	return with_part(rest, 0, part_of(source, rotation / 8, WORD), (last - rotation) / 8 + 1);
}

/* The copies between elements of vectors and general registers. */
static struct value moved_element(const struct machine *machine, uint32_t word)
{
	unsigned shape = a64_rm(word), shift = (unsigned)__builtin_ctz(shape | 16);
	size_t size = 1U << shift, at = (shape >> shift >> 1) * size;
	struct value target = machine->values[A64_VECTORS + a64_rd(word)];
	struct value vector = machine->values[A64_VECTORS + a64_rn(word)];

	if (a64_bits(word, 29, 1))
		return with_part(target, at,
				 part_of(vector, (a64_bits(word, 11, 4) >> shift) * size, size),
				 size);
	if (a64_bits(word, 11, 4) == 3)
		return with_part(target, at, read_value(machine, a64_rn(word)), size);
	return a64_bits(word, 11, 4) == 1 ? (struct value){} : part_of(vector, at, size);
}

static struct value floating_result(const struct machine *machine, uint32_t word)
{
	static const uint8_t sizes[] = { 4, 8, 0, 2 };
	struct value vector = machine->values[A64_VECTORS + a64_rn(word)];
	struct value general = read_value(machine, a64_rn(word));
	size_t size = sizes[a64_bits(word, 22, 2)];

	if ((word & 0xff3ffc00) == 0x1e204000 || (word & 0x7f3ffc00) == 0x1e260000) /* fmov */
		return part_of(vector, 0, size);
	if ((word & 0x7f3ffc00) == 0x1e270000)
		return part_of(general, 0, size);
	if ((word & 0xfffffc00) == 0x9eae0000) /* the upper half */
		return part_of(vector, WORD, WORD);
	if ((word & 0xfffffc00) == 0x9eaf0000)
		return with_part(machine->values[A64_VECTORS + a64_rd(word)], WORD, general, WORD);
	if ((word & 0xbfe0fc00) == 0x0ea01c00 && a64_rn(word) == a64_rm(word)) /* mov */
		return part_of(vector, 0, WORD << a64_bits(word, 30, 1));
	return (word & 0x8fe08400) == 0x0e000400 ? moved_element(machine, word) : (struct value){};
}

/* What an instruction that is no load or store leaves in its one register. */
static struct value result_of(const struct machine *machine, uint32_t word)
{
	size_t width = a64_bits(word, 31, 1) ? WORD : 4;
	struct value base = machine->values[a64_rn(word)];
	struct value other = read_value(machine, a64_rm(word));

	if ((word & 0xbf800000) == A64_ADD)
		return sum_of(base, word,
			      (int64_t)a64_add_immediate(word) << 12 * a64_bits(word, 22, 1));
	if ((word & 0xbfe0fc00) == 0x8b206000 && other.kind == VALUE_CONSTANT)
		return sum_of(base, word, other.number);
	if ((word & 0x7fc00000) == 0x52800000) /* movz */
		return (struct value){ VALUE_CONSTANT, .number = (int64_t)a64_bits(word, 5, 16)
								 << 16 * a64_bits(word, 21, 1) };
	if ((word & 0x7fe0ffe0) == 0x2a0003e0) /* mov */
		return width == WORD ? other : part_of(other, 0, width);
	if ((word & 0x7fbf0000) == 0x12000000) /* and, with a run of low bits */
		return part_of(read_value(machine, a64_rn(word)), 0,
			       MIN(a64_bits(word, 10, 6) / 8 + 1, width));
	if ((word & 0x1f800000) == 0x13000000)
		return moved_field(machine, word, width);
	return floating_result(machine, word);
}

static void access_frame(struct machine *machine, const struct a64_access *access, size_t index)
{
	const struct value *base = &machine->values[access->base];
	unsigned number = access->registers[index];
	struct abi_store store = { base->number + access->offset + (int64_t)index * access->size,
				   access->size, .origins = {} };
	struct value loaded = {}, stored = read_value(machine, number);

	for (size_t i = 0; base->kind == VALUE_IN_FRAME && i < access->size; i++) {
		loaded.origins[i] =
			origin_in_frame(machine->prologue, store.offset + (int64_t)i, true);
		store.origins[i] = stored.origins[i];
	}
	if (access->is_load && number != A64_SP)
		machine->values[number] = loaded;
	else if (!access->is_load && base->kind == VALUE_IN_FRAME)
		origin_add_store(machine->prologue, store, (int)number);
}

/* False once the frame is taken down, or the stack pointer is lost. */
static bool follow_instruction(struct machine *machine, uint32_t word)
{
	int64_t stack_pointer = machine->values[A64_SP].number;
	uint64_t written = a64_effects_of(word).writes;
	struct value result = result_of(machine, word);
	struct a64_access access;

	if ((word & 0xff8003ff) == (0x92000000 | A64_SP) ||
	    (word & 0xff80001f) == (0x92000000 | A64_SP)) /* and sp, ... */
		result = (struct value){ VALUE_IN_FRAME, .number = stack_pointer - REALIGNMENT };
	if (a64_access_of(word, &access)) {
		/* The base may be among what is loaded, and then goes last. */
		bool backwards = access.registers[0] == access.base;

		for (size_t i = 0; i < access.count; i++)
			access_frame(machine, &access, backwards ? access.count - 1 - i : i);
		machine->values[access.base].number += access.writeback;
	} else {
		for (unsigned number = 0; number < REGISTERS; number++)
			if (written & A64_BIT(number))
				machine->values[number] =
					written == A64_BIT(number) ? result : (struct value){};
	}
	return machine->values[A64_SP].kind == VALUE_IN_FRAME &&
	       machine->values[A64_SP].number <= stack_pointer;
}

void abi_prologue_follow(struct arch_decoder *decoder, const uint8_t *code, size_t size,
			 struct abi_prologue *out)
{
	struct machine machine = { .prologue = out };

	(void)decoder;
	*out = (struct abi_prologue){};
	for (int number = 0; number < REGISTERS; number++)
		for (size_t i = 0; i < (number < A64_VECTORS ? WORD : REGISTER_BYTES); i++)
			machine.values[number].origins[i] = register_origin(number, i);
	machine.values[A64_SP] = (struct value){ .kind = VALUE_IN_FRAME };
	for (size_t at = 0; at + A64_SIZE <= MIN(size, LONGEST_PROLOGUE * A64_SIZE);
	     at += A64_SIZE) {
		uint32_t word = a64_word(code + at);

		if (a64_flow_of(word) != FLOW_NEXT || !follow_instruction(&machine, word))
			break;
		out->stack_pointer = machine.values[A64_SP].number;
		out->frame_pointer = machine.values[A64_FP].number;
		out->has_frame_pointer = machine.values[A64_FP].kind == VALUE_IN_FRAME;
	}
}

/* Results. */

void abi_visit_transfers(const uint8_t *code, size_t size, uint64_t address,
			 void (*visit)(void *context, uint64_t target, uint64_t next, bool is_call),
			 void *context)
{
	for (size_t at = -address % A64_SIZE; at + A64_SIZE <= size; at += A64_SIZE) {
		uint32_t word = a64_word(code + at);

		if (a64_is_b_or_bl(word))
			visit(context, a64_target(word, address + at, a64_branch_field(word)),
			      address + at + A64_SIZE, a64_flow_of(word) == FLOW_CALL);
	}
}

static uint64_t bit_of_piece(const struct piece *piece)
{
	return A64_BIT(piece->number + (piece->kind == PIECE_VECTOR ? A64_VECTORS : 0));
}

/* The register of a result is also that of the next call's first argument, which may not be one. */
enum abi_use abi_result_use(struct arch_decoder *decoder, const uint8_t *function, size_t size,
			    size_t offset, const struct piece *result)
{
	uint64_t paths[LONGEST_SEARCH + 2] = { offset };
	enum abi_use use = ABI_UNUSED;

	(void)decoder;
	for (size_t done = 0, count = 1; done < count && count <= LONGEST_SEARCH; done++) {
		if (paths[done] >= align_down(size, A64_SIZE))
			continue;

		uint32_t word = a64_word(function + paths[done]);
		struct a64_effects effects = a64_effects_of(word);
		enum arch_flow flow = a64_flow_of(word);

		if (effects.reads & bit_of_piece(result))
			return ABI_USED;
		if (flow == FLOW_RETURN)
			use = ABI_PASSED_ON;
		if (flow == FLOW_JUMP || flow == FLOW_BRANCH)
			paths[count++] = a64_target(word, paths[done], a64_branch_field(word));
		if ((flow == FLOW_NEXT || flow == FLOW_BRANCH) &&
		    !(effects.writes & bit_of_piece(result)))
			paths[count++] = paths[done] + A64_SIZE;
	}
	return use;
}

bool abi_may_change(struct arch_decoder *decoder, const uint8_t *function, size_t size,
		    const struct piece *result)
{
	struct arch_instruction instruction;

	(void)decoder;
	for (size_t at = 0; a64_skim(function + at, size - at, at, &instruction); at += A64_SIZE)
		if (arch_flow_is_call(instruction.flow) || instruction.flow == FLOW_INDIRECT_JUMP ||
		    (arch_flow_is_direct(instruction.flow) && instruction.target >= size) ||
		    (a64_effects_of(a64_word(function + at)).writes & bit_of_piece(result)))
			return true;
	return false;
}
