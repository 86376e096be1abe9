/* sweep: reads one region's instructions, and notes what it does and where it leads. */
#include <elf.h>

#include "patch/scan/instructions.h"
#include "patch/scan/scan.h"
#include "utils/sort.h"

#define MAX_TABLES 256
#define MAX_TABLE_ENTRIES 65536
#define MOST_BEFORE_THUNK 96 /* bytes */
#define MOST_HOPS_TO_THUNK 4

struct sweeper {
	const struct scan *scan;
	struct region *region;
	struct arch_decoder *decoder;
	struct findings *found;
	uint64_t address; /* of the current instruction */
	uint32_t flags;
	uint16_t saved_registers;
	bool link_is_set, reads_link; /* while it held the return address, from top to bottom */

	/* Without useful CFI, the stack is followed by reading from top to bottom. */
	bool has_rules;
	struct frame_walker walker;
	int32_t depth, depth_at_branch, frame_depth;

	bool jumps_indirectly;
	size_t table_count;
	uint64_t tables[MAX_TABLES];
};

static bool frame_has_rules(const struct frame_entry *frame)
{
	for (size_t i = 0; frame && i < cursor_left(&frame->program); i++)
		if (frame->program.at[i])
			return true;
	return false;
}

static void note_frame_access(struct sweeper *sweeper, const struct arch_instruction *instruction)
{
	const struct arch_cpu *cpu = sweeper->scan->cpu;
	bool from_sp = instruction->frame_register == cpu->stack_register;
	int64_t return_at = from_sp ? sweeper->depth : sweeper->frame_depth;

	if (instruction->frame_offset < 0) {
		sweeper->flags |= from_sp ? REGION_USES_RED_ZONE : 0;
		return;
	}
	if (sweeper->has_rules) {
		struct frame_rule rule = frame_walker_rule_at(&sweeper->walker, sweeper->address);

		if (!rule.known || rule.cfa_register != instruction->frame_register)
			return;
		return_at = (int64_t)rule.cfa_offset - cpu->call_pushes;
	}
	if (return_at >= 0 && (uint64_t)(instruction->frame_offset - return_at) < cpu->call_pushes)
		sweeper->flags |= REGION_READS_RETURN;
}

static void follow_stack(struct sweeper *sweeper, const struct arch_instruction *instruction)
{
	if (instruction->relies_on & ~sweeper->saved_registers)
		sweeper->flags |= REGION_BORROWS_REGISTERS;
	sweeper->saved_registers |= instruction->saves;
	sweeper->depth = (int32_t)((int64_t)sweeper->depth + instruction->stack_growth);
	if (instruction->traits & TRAIT_MAKES_FRAME)
		sweeper->frame_depth = sweeper->depth;
	if (instruction->flow == FLOW_BRANCH)
		sweeper->depth_at_branch = sweeper->depth;
	else if (arch_flow_ends(instruction->flow))
		sweeper->depth = sweeper->depth_at_branch;
}

static void follow_link(struct sweeper *sweeper, uint16_t traits)
{
	sweeper->reads_link |= (traits & TRAIT_READS_RETURN) ||
			       ((traits & TRAIT_READS_LINK) && !sweeper->link_is_set);
	sweeper->link_is_set |= (traits & TRAIT_SETS_LINK) != 0;
}

static void note_slot_called(struct sweeper *sweeper, uint64_t slot)
{
	vec_for_each(known, &sweeper->scan->mcount_slots) {
		if (*known == slot) {
			sweeper->flags |= REGION_CALLS_MCOUNT;
			sweeper->reads_link = false; /* that was only for mcount */
		}
	}
	vec_for_each(known, &sweeper->scan->hook_slots)
		sweeper->flags |= *known == slot ? REGION_CALLS_HOOKS : 0;
}

static void note_direct(struct sweeper *sweeper, const struct arch_instruction *instruction)
{
	const struct scan *scan = sweeper->scan;
	struct region *region = sweeper->region;
	uint64_t offset = instruction->target - region->start;
	bool is_call = instruction->flow == FLOW_CALL;

	if (offset < region->size && (!is_call || (offset && !(region->flags & REGION_GAP)))) {
		region->first_loop = MIN(region->first_loop, (uint32_t)offset);
		sweeper->flags |= is_call ? REGION_CALLS_INSIDE : 0;
		return;
	}
	sweeper->flags |= REGION_CALLS;
	if (is_call) {
		set_mark(scan, MARK_CALLED, instruction->target);
		if (scan->mcount_slots.count || scan->hook_slots.count)
			note_slot_called(sweeper,
					 instructions_slot_behind(scan->file, instruction->target));
		if (is_marked(scan, MARK_LONG_FUNCTION, instruction->target))
			return;
	}
	vec_push(&sweeper->found->crossings,
		 { instruction->target, sweeper->address, (uint32_t)(region - scan->regions.items),
		   instruction->size, instruction->flow, instruction->traits & TRAIT_SHORT_REACH });
}

static bool is_import_slot(const struct scan *scan, uint64_t address)
{
	const struct imports *imports = &scan->imports;

	if (!imports->count || address < imports->items[0].slot || address > vec_last(imports).slot)
		return false;

	size_t count =
		sort_count_up_to(imports->items, imports->count, sizeof(struct import), address);

	return imports->items[count - 1].slot == address;
}

/* Whether the current load is followed by a retpoline, which is reached by a few direct hops. */
static bool goes_to_thunk(const struct sweeper *sweeper)
{
	const struct scan *scan = sweeper->scan;
	const uint8_t *code = sweeper->region->code + (sweeper->address - sweeper->region->start);
	size_t room = MIN(region_end(sweeper->region) - sweeper->address, MOST_BEFORE_THUNK),
	       size = 0;
	struct arch_instruction branch = {};
	struct cursor target = {};

	for (; branch.flow == FLOW_NEXT; size += branch.size)
		if (!scan->cpu->pointer_goes_to_thunk ||
		    !scan->cpu->skim(code + size, room - size, sweeper->address + size, &branch))
			return false;
	size -= branch.size;
	for (int hops = 0;
	     hops < MOST_HOPS_TO_THUNK && (branch.flow == FLOW_CALL || branch.flow == FLOW_JUMP);
	     hops++) {
		target = elf_file_bytes(scan->file, branch.target);
		if (!scan->cpu->skim(target.at, cursor_left(&target), branch.target, &branch))
			return false;
	}
	return cursor_left(&target) &&
	       scan->cpu->pointer_goes_to_thunk(sweeper->decoder, code, size, target.at,
						cursor_left(&target));
}

static void note_pointer_use(struct sweeper *sweeper, const struct arch_instruction *instruction)
{
	const struct region *region = sweeper->region;
	bool goes_there =
		instruction->flow == FLOW_INDIRECT_CALL || instruction->flow == FLOW_INDIRECT_JUMP;

	if ((!goes_there && !(instruction->traits & TRAIT_LOADS_POINTER)) ||
	    !is_import_slot(sweeper->scan, instruction->target))
		return;

	/* A pointer that is compared or stored must stay the function's own address. */
	if (!goes_there && !goes_to_thunk(sweeper) &&
	    !sweeper->scan->cpu->pointer_is_only_called(
		    sweeper->decoder, region->code, region->size, sweeper->address - region->start))
		return;
	if (instruction->flow != FLOW_INDIRECT_JUMP)
		note_slot_called(sweeper, instruction->target);
	vec_push(&sweeper->found->import_calls, { .address = sweeper->address,
						  .owner = instruction->target,
						  .size = instruction->size,
						  .kind = EDIT_TO_STUB });
}

static void note_register_use(struct sweeper *sweeper, struct arch_instruction branch)
{
	const struct region *region = sweeper->region;

	branch.target = sweeper->scan->cpu->slot_in_register(
		region->code, region->size, region->start, sweeper->address - region->start);
	note_pointer_use(sweeper, &branch);
}

/* Large-model code takes its own address only to add the distance to the GOT. */
static bool is_base_for_got(const struct sweeper *sweeper, const struct arch_instruction *taker)
{
	const struct region *region = sweeper->region;
	uint64_t offset = sweeper->address + taker->size - region->start;
	struct arch_instruction next;

	return taker->target == sweeper->address &&
	       sweeper->scan->cpu->skim(region->code + offset, region->size - offset, 0, &next) &&
	       taker->target + next.constant == elf_file_dynamic(sweeper->scan->file, DT_PLTGOT);
}

static void note_address_taken(struct sweeper *sweeper, const struct arch_instruction *instruction)
{
	uint64_t address = instruction->target;

	if (is_base_for_got(sweeper, instruction))
		return;
	set_mark(sweeper->scan, MARK_PINNED, address);
	if (sweeper->table_count < MAX_TABLES && address % sizeof(int32_t) == 0)
		sweeper->tables[sweeper->table_count++] = address;
}

static bool may_jump_to(const struct sweeper *sweeper, uint64_t target)
{
	const struct region *own = sweeper->region, *other;
	const uint32_t parts = REGION_FRAGMENT | REGION_NAMED_COLD | REGION_MID_FRAME;

	if (target - own->start <= own->size)
		return true;
	other = region_before(sweeper->scan, target);
	return other && target < region_end(other) &&
	       ((own->flags | __atomic_load_n(&other->flags, __ATOMIC_RELAXED)) & parts);
}

/* Any address that the function takes may be a table of offsets from itself. */
static void pin_jump_tables(struct sweeper *sweeper)
{
	for (size_t i = 0; i < sweeper->table_count; i++) {
		struct cursor table = elf_file_bytes(sweeper->scan->file, sweeper->tables[i]);
		int32_t offset;

		for (int entries = 0;
		     entries < MAX_TABLE_ENTRIES && cursor_copy(&table, &offset, sizeof(offset)) &&
		     may_jump_to(sweeper, sweeper->tables[i] + (uint64_t)(int64_t)offset);
		     entries++)
			set_mark(sweeper->scan, MARK_PINNED,
				 sweeper->tables[i] + (uint64_t)(int64_t)offset);
	}
}

static void note_instruction(struct sweeper *sweeper, const struct arch_instruction *instruction)
{
	if (instruction->traits & TRAIT_USES_FRAME)
		note_frame_access(sweeper, instruction);
	if (instruction->traits >= TRAIT_READS_LINK)
		follow_link(sweeper, instruction->traits);
	if (!sweeper->has_rules)
		follow_stack(sweeper, instruction);
	if (arch_flow_is_direct(instruction->flow))
		note_direct(sweeper, instruction);
	else if (instruction->traits & TRAIT_TAKES_TARGET)
		note_address_taken(sweeper, instruction);
	else if (instruction->traits & TRAIT_USES_TARGET)
		note_pointer_use(sweeper, instruction);

	if (instruction->flow == FLOW_INDIRECT_CALL || instruction->flow == FLOW_INDIRECT_JUMP) {
		sweeper->flags |= REGION_CALLS;
		sweeper->jumps_indirectly |= instruction->flow == FLOW_INDIRECT_JUMP;
		if (!instruction->target && sweeper->scan->cpu->slot_in_register &&
		    sweeper->scan->imports.count)
			note_register_use(sweeper, *instruction);
	} else if (instruction->flow == FLOW_RETURN &&
		   (instruction->traits & TRAIT_UNCONVENTIONAL)) {
		sweeper->flags |= REGION_RETURNS_ODDLY;
	}
}

void sweep_region(const struct scan *scan, struct region *region, struct arch_decoder *decoder,
		  struct findings *found)
{
	const bool constants_are_addresses = elf_file_facts(scan->file)->fixed_address;
	struct arch_instruction instruction;
	struct sweeper sweeper;
	bool runs_on = true;

	memset(&sweeper, 0, offsetof(struct sweeper, tables));
	sweeper.scan = scan;
	sweeper.region = region;
	sweeper.decoder = decoder;
	sweeper.found = found;
	sweeper.frame_depth = -1;
	sweeper.has_rules = frame_has_rules(region->frame);
	if (sweeper.has_rules)
		frame_walker_start(&sweeper.walker, region->frame);
	region->first_loop = UINT32_MAX;
	for (uint32_t at = 0; at < region->size; at += instruction.size) {
		sweeper.address = region->start + at;
		if (unlikely(!scan->cpu->skim(region->code + at, region->size - at, sweeper.address,
					      &instruction))) {
			sweeper.flags |= REGION_HOLDS_DATA;
			instruction.size = 1;
			runs_on = true;
			continue;
		}
		if (instruction.traits & TRAIT_FILLER)
			continue;
		sweeper.flags |= REGION_DOES_WORK;
		if (constants_are_addresses)
			set_mark(scan, MARK_PINNED, instruction.constant);
		note_instruction(&sweeper, &instruction);

		/* A call at the very end does not return. */
		runs_on = !arch_flow_ends(instruction.flow) && !arch_flow_is_call(instruction.flow);
	}
	if (sweeper.jumps_indirectly)
		pin_jump_tables(&sweeper);
	if (sweeper.reads_link)
		sweeper.flags |= REGION_READS_RETURN;
	__atomic_fetch_or(&region->flags,
			  sweeper.flags | (runs_on ? REGION_RUNS_ON | REGION_CALLS : 0),
			  __ATOMIC_RELAXED);
}

const struct crossing *crossings_into(const struct scan *scan, uint64_t start, uint64_t end,
				      size_t *count)
{
	const struct crossing *all = scan->found.crossings.items;
	size_t total = scan->found.crossings.count;
	size_t first = start ? sort_count_up_to(all, total, sizeof(*all), start - 1) : 0;

	for (*count = 0; first + *count < total && all[first + *count].target < end;)
		++*count;
	return total ? all + first : NULL;
}
