#include "binary/process/return_search.h"

#include "arch/arch.h"
#include "utils/map.h"
#include "utils/text.h"
#include "wire/welcome.h"

#define MOST_INSTRUCTIONS 2048
#define MOST_SCANNED_WORDS 64
#define LARGEST_FUNCTION 4096
#define WORD sizeof(uint64_t)

/* One way through the code. */
struct path {
	uint64_t pc, sp;
	uint64_t frame_place; /* from where it has popped the frame pointer, or 0 */
};

struct search {
	const struct address_space *space;
	struct unwind_state *state;
	VEC(struct path) untried;
	struct map visited;
};

static struct cursor code_at(const struct address_space *space, uint64_t address)
{
	uint64_t bias;
	const struct code_file *file = address_space_file(space, address, &bias);

	return file ? elf_file_bytes(code_file_elf(file), address - bias) : cursor_over(NULL, 0);
}

static bool is_return_address(const struct address_space *space, uint64_t address)
{
	const size_t longest_call = 8;
	uint64_t bias;
	const struct code_file *file = address_space_file(space, address, &bias);
	struct cursor code = code_at(space, address - longest_call);

	/* libmcount's slots are not in its file. */
	if (file && strstr(path_base(code_file_path(file)), RUNTIME_NAME))
		return true;
	return cursor_take(&code, longest_call) &&
	       arch_origin_of(code.at, longest_call, cursor_left(&code)) == ORIGIN_CALL;
}

static bool try_return(const struct search *search, const struct path *path)
{
	struct unwind_state *state = search->state;
	uint64_t address, frame = state->registers[ARCH_FRAME_REGISTER];

	if (!state->read(state->context, path->sp, WORD, &address) ||
	    !is_return_address(search->space, address))
		return false;

	/* What lies below the stack pointer has yet to be pushed. */
	if (path->frame_place >= state->registers[ARCH_STACK_REGISTER] &&
	    !state->read(state->context, path->frame_place, WORD, &frame))
		return false;
	state->registers[ARCH_FRAME_REGISTER] = frame;
	state->registers[ARCH_STACK_REGISTER] = path->sp + WORD;
	state->registers[ARCH_PC_COLUMN] = address;
	state->pc_place = path->sp;
	state->is_interrupted = false;
	return true;
}

static bool follow(struct search *search, struct path path)
{
	while (search->visited.count < MOST_INSTRUCTIONS && !map_find(&search->visited, path.pc)) {
		struct cursor code = code_at(search->space, path.pc);
		struct arch_instruction instruction;

		map_insert(&search->visited, path.pc);
		if (!cursor_left(&code) ||
		    !ARCH_HOST.skim(code.at, cursor_left(&code), path.pc, &instruction) ||
		    (instruction.traits & TRAIT_SETS_STACK) || instruction.flow == FLOW_TRAP)
			return false;

		/* A jump through the GOT is a tail call. */
		if (instruction.flow == FLOW_RETURN || instruction.flow == FLOW_INDIRECT_JUMP)
			return (instruction.flow == FLOW_RETURN || instruction.target) &&
			       try_return(search, &path);
		if (instruction.traits & TRAIT_POPS_FRAME)
			path.frame_place = path.sp;
		path.sp -= (uint64_t)instruction.stack_growth;
		if (instruction.flow == FLOW_BRANCH)
			vec_push(&search->untried,
				 { instruction.target, path.sp, path.frame_place });
		path.pc = instruction.flow == FLOW_JUMP ? instruction.target
							: path.pc + instruction.size;
	}
	return false;
}

bool return_search_step(const struct address_space *space, struct unwind_state *state)
{
	struct search search = { space, state, .untried = {} };
	bool is_found = false;

	if (!ARCH_CALL_PUSHES)
		return false;
	vec_push(&search.untried,
		 { state->registers[ARCH_PC_COLUMN], state->registers[ARCH_STACK_REGISTER], 0 });
	while (!is_found && search.untried.count)
		is_found = follow(&search, search.untried.items[--search.untried.count]);
	vec_free(&search.untried);
	map_free(&search.visited);
	return is_found;
}

/* Whether the call before `address` may have led to the function that holds `pc`. */
static bool may_have_called(const struct address_space *space, uint64_t address, uint64_t pc)
{
	const size_t direct_size = 5;
	uint64_t bias;
	struct cursor code = code_at(space, address - direct_size);
	struct arch_instruction call;

	if (address_space_file(space, address, &bias) != address_space_file(space, pc, &bias))
		return true;
	return cursor_left(&code) &&
	       ARCH_HOST.skim(code.at, cursor_left(&code), address - direct_size, &call) &&
	       call.flow == FLOW_CALL && pc - call.target < LARGEST_FUNCTION;
}

bool return_search_scan(const struct address_space *space, struct unwind_state *state)
{
	const struct search search = { space, state, .untried = {} };
	const uint64_t pc = state->registers[ARCH_PC_COLUMN];
	struct path path = { .sp = state->registers[ARCH_STACK_REGISTER] };
	uint64_t word;

	for (size_t i = 0; ARCH_CALL_PUSHES && i < MOST_SCANNED_WORDS &&
			   state->read(state->context, path.sp, WORD, &word);
	     i++, path.sp += WORD)
		if (return_search_is_aligned(path.sp) && may_have_called(space, word, pc) &&
		    try_return(&search, &path))
			return true;
	return false;
}
