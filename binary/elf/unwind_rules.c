#include "binary/elf/unwind_rules.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "binary/elf/frames.h"
#include "utils/map.h"
#include "utils/memory.h"

#define MOST_REMEMBERED 16384

struct unwind_rules {
	Dwarf_CFI *cfi;
	struct frames *entries;
	struct map frames; /* a Dwarf_Frame, or NULL, by address: libdw replays an entry for each */
};

/* Runs an expression. */
struct machine {
	const struct unwind_state *state;
	uint64_t cfa;
	uint64_t stack[16];
	size_t depth;
	bool is_value; /* otherwise the result is where the value lies */
	bool failed;
};

struct unwind_rules *unwind_rules_open(struct elf_file *file)
{
	struct unwind_rules *rules = xcalloc(1, sizeof(*rules));

	rules->cfi = dwarf_getcfi_elf(elf_file_handle(file));
	rules->entries = frames_open(file);
	return rules;
}

static void forget_frames(struct unwind_rules *rules)
{
	map_for_each(entry, &rules->frames)
		free((Dwarf_Frame *)entry->value);
	map_free(&rules->frames);
}

void unwind_rules_close(struct unwind_rules *rules)
{
	if (!rules)
		return;
	forget_frames(rules);
	dwarf_cfi_end(rules->cfi);
	frames_close(rules->entries);
	free(rules);
}

static Dwarf_Frame *frame_at(struct unwind_rules *rules, uint64_t address)
{
	const uint64_t *known = map_find(&rules->frames, address);
	struct frame_entry entry;
	Dwarf_Frame *frame;

	if (known)
		return (Dwarf_Frame *)*known;
	if (rules->frames.count == MOST_REMEMBERED)
		forget_frames(rules);
	if (!frames_find(rules->entries, address, &entry) || !frame_entry_is_sound(&entry) ||
	    dwarf_cfi_addrframe(rules->cfi, address, &frame))
		frame = NULL;
	*map_insert(&rules->frames, address) = (uint64_t)frame;
	return frame;
}

static void push(struct machine *machine, uint64_t value)
{
	machine->failed |= machine->depth == ARRAY_SIZE(machine->stack);
	if (!machine->failed)
		machine->stack[machine->depth++] = value;
}

static uint64_t pop(struct machine *machine)
{
	machine->failed |= !machine->depth;
	return machine->failed ? 0 : machine->stack[--machine->depth];
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	machine->failed |= number >= ARCH_SAMPLED_COUNT;
	if (!machine->failed)
		push(machine, machine->state->registers[number] + offset);
}

static void dereference(struct machine *machine, uint64_t size)
{
	const struct unwind_state *state = machine->state;
	uint64_t address = pop(machine), value = 0;

	if (machine->failed || size > sizeof(value) ||
	    !state->read(state->context, address, size, &value))
		machine->failed = true;
	push(machine, value);
}

static uint64_t combine(struct machine *machine, uint8_t operation)
{
	uint64_t right = pop(machine), left = pop(machine);

	switch (operation) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_ge:
		return (int64_t)left >= (int64_t)right;
	case DW_OP_lt:
		return (int64_t)left < (int64_t)right;
	default:
		machine->failed = true;
		return 0;
	}
}

static void execute(struct machine *machine, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push(machine, op->atom - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(machine, op->number);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(machine, op->atom - DW_OP_breg0, op->number);
		break;
	case DW_OP_bregx:
		push_register(machine, op->number, op->number2);
		break;
	case DW_OP_regx:
		push_register(machine, op->number, 0);
		machine->is_value = true;
		break;
	case DW_OP_call_frame_cfa:
		push(machine, machine->cfa);
		break;
	case DW_OP_plus_uconst:
		push(machine, pop(machine) + op->number);
		break;
	case DW_OP_deref:
	case DW_OP_deref_size:
		dereference(machine, op->atom == DW_OP_deref ? sizeof(uint64_t) : op->number);
		break;
	case DW_OP_drop:
		pop(machine);
		break;
	case DW_OP_stack_value:
		machine->is_value = true;
		break;
	default:
		push(machine, combine(machine, op->atom));
	}
}

static bool evaluate(struct machine machine, const Dwarf_Op *ops, size_t count, uint64_t *out)
{
	for (size_t i = 0; i < count; i++)
		execute(&machine, &ops[i]);
	if (!machine.is_value)
		dereference(&machine, sizeof(uint64_t));

	uint64_t value = pop(&machine);

	if (!machine.failed)
		*out = value;
	return !machine.failed;
}

enum unwind_outcome unwind_rules_step(struct unwind_rules *rules, uint64_t address,
				      struct unwind_state *state)
{
	Dwarf_Frame *frame = frame_at(rules, address);
	struct unwind_state caller = *state;
	Dwarf_Op room[3], *ops;
	uint64_t cfa;
	size_t count;

	if (!frame)
		return UNWIND_NO_RULE;

	int return_column = dwarf_frame_info(frame, NULL, NULL, &caller.is_interrupted);

	if (return_column < 0 || return_column >= ARCH_SAMPLED_COUNT ||
	    dwarf_frame_cfa(frame, &ops, &count) ||
	    !evaluate((struct machine){ state, .is_value = true }, ops, count, &cfa))
		return UNWIND_ENDED;
	caller.registers[ARCH_STACK_REGISTER] = cfa;
	for (int column = 0; column < ARCH_SAMPLED_COUNT; column++) {
		if (dwarf_frame_register(frame, column, room, &ops, &count))
			return UNWIND_ENDED;

		/* An epilogue's rules may point below the stack, at a register already restored. */
		bool is_found = count ? evaluate((struct machine){ state, .cfa = cfa }, ops, count,
						 &caller.registers[column])
				      : ops == NULL;

		if (!is_found && column == return_column)
			return UNWIND_ENDED;
		if (column == return_column &&
		    !evaluate((struct machine){ state, .cfa = cfa, .is_value = true }, ops, count,
			      &caller.pc_place))
			caller.pc_place = 0;
	}
	caller.registers[ARCH_PC_COLUMN] = arch_plain_address(caller.registers[return_column]);
	*state = caller;
	return UNWIND_MOVED;
}
