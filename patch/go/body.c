#include "patch/go/body.h"

#include "patch/scan/instructions.h"
#include "utils/sort.h"

#define LONGEST_STACK_CHECK 8 /* instructions */

struct reading {
	const struct go_pointers *pointers;
	struct go_body *body;
	VEC(uint64_t) targets; /* for each instruction */
	VEC(uint64_t) taken;   /* addresses, among which are those of its jump tables */
	bool has_table_jump, has_called;
};

/* NULL if none starts there. */
static struct go_instruction *instruction_at(const struct go_body *body, uint64_t address)
{
	uint64_t offset = address - body->function->address;
	size_t count = sort_count_up_to(body->instructions.items, body->instructions.count,
					sizeof(struct go_instruction), offset);
	struct go_instruction *found = count ? &body->instructions.items[count - 1] : NULL;

	return found && found->offset == offset ? found : NULL;
}

static bool is_inside(const struct go_body *body, uint64_t address)
{
	return address - body->function->address < body->function->size;
}

static void note_instruction(struct reading *reading, const struct instructions *at)
{
	const struct arch_instruction *instruction = &at->instruction;
	struct go_body *body = reading->body;
	const struct arch_go_code *go = body->cpu->go;
	enum arch_flow flow = instruction->flow;
	bool leaves = arch_flow_is_direct(flow) && !is_inside(body, instruction->target);
	size_t count = body->instructions.count;

	if (flow == FLOW_BRANCH && count && count < LONGEST_STACK_CHECK && !reading->has_called &&
	    go->checks_stack(body->code + vec_last(&body->instructions).offset,
			     vec_last(&body->instructions).size))
		body->entry = count + 1;
	body->loads_goroutine |= !reading->has_called && go->loads_goroutine(at->rest.at);
	reading->has_called |= arch_flow_is_call(flow);
	reading->has_table_jump |= flow == FLOW_INDIRECT_JUMP;
	if ((flow == FLOW_INDIRECT_JUMP && !go->jumps_by_table(at->rest.at, instruction)) ||
	    (flow == FLOW_BRANCH && leaves))
		body->obstacle = OBSTACLE_GO_UNKNOWN_EXIT;
	if (instruction->traits & TRAIT_TAKES_TARGET)
		vec_push(&reading->taken, instruction->target);
	vec_push(&reading->targets,
		 (flow == FLOW_BRANCH || flow == FLOW_JUMP) && !leaves ? instruction->target : 0);
	vec_push(&body->instructions,
		 { at->address - body->function->address, .size = instruction->size, flow,
		   .is_exit = flow == FLOW_RETURN || (flow == FLOW_JUMP && leaves) });
}

static void read_instructions(struct reading *reading)
{
	struct go_body *body = reading->body;
	struct instructions at = instructions_in(reading->pointers->file, body->function->address,
						 body->function->size);
	size_t end = 0;

	body->code = at.rest.at;
	while (instructions_next(&at)) {
		note_instruction(reading, &at);
		if (!(at.instruction.traits & TRAIT_FILLER))
			end = body->instructions.count;
	}
	if (at.address != body->function->address + body->function->size || !end)
		body->obstacle = OBSTACLE_HOLDS_DATA;
	body->instructions.count = end;
}

static void mark_targets(const struct reading *reading)
{
	struct go_body *body = reading->body;

	for (uint32_t source = 0; source < body->instructions.count; source++) {
		uint64_t address = reading->targets.items[source];
		struct go_instruction *target = address ? instruction_at(body, address) : NULL;

		if (!target)
			continue;
		target->first_source = target->is_target ? target->first_source : source;
		target->last_source = source;
		target->is_target = true;
	}

	/* Such as the place where a function goes on after a panic. */
	for (size_t i = 1; i < body->instructions.count; i++) {
		struct go_instruction *instruction = &body->instructions.items[i];

		instruction->is_pinned =
			arch_flow_ends(instruction[-1].flow) && !instruction->is_target;
	}
}

static void read_jump_tables(const struct reading *reading)
{
	bool has_table = false;

	vec_for_each(table, &reading->taken) {
		struct go_instruction *target;

		for (uint64_t place = *table;
		     (target = instruction_at(reading->body,
					      go_pointer_at(reading->pointers, place)));
		     place += sizeof(uint64_t))
			has_table = target->is_pinned = true;
	}
	if (!has_table)
		reading->body->obstacle = OBSTACLE_GO_UNKNOWN_EXIT;
}

void go_body_read(const struct go_pointers *pointers, const struct go_function *function,
		  struct go_body *out)
{
	struct reading reading = { pointers, out, .targets = {} };

	*out = (struct go_body){ elf_file_facts(pointers->file)->cpu, function,
				 .instructions = out->instructions };
	out->instructions.count = 0;
	read_instructions(&reading);
	mark_targets(&reading);
	if (reading.has_table_jump)
		read_jump_tables(&reading);
	vec_free(&reading.targets);
	vec_free(&reading.taken);
}
