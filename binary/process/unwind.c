#include "binary/process/unwind.h"

#include <sys/uio.h>

#include "binary/elf/unwind_rules.h"
#include "binary/process/return_search.h"
#include "utils/text.h"
#include "wire/welcome.h"

#define MOST_FRAMES 1024
#define WORD sizeof(uint64_t)

struct memory {
	struct unwinder *unwinder;
	uint64_t stack_start;
	struct cursor stack;
	bool is_in_slot, has_guessed;
};

/* A word that is zero may belong to a site that is yet to be made. */
static void remember_sites(struct unwinder *unwinder, uint64_t page)
{
	uint64_t words[ARCH_PAGE_SIZE / WORD];
	struct iovec to = { words, sizeof(words) }, from = { (void *)page, sizeof(words) };

	if (process_vm_readv((pid_t)unwinder->pid, &to, 1, &from, 1, 0) != sizeof(words))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (words[i])
			*map_insert(&unwinder->site_words, page + i * WORD) = words[i];
}

static bool read_site(struct unwinder *unwinder, uint64_t address, size_t size, uint64_t *out)
{
	if (!map_find(&unwinder->site_words, align_down(address, WORD)))
		remember_sites(unwinder, align_down(address, ARCH_PAGE_SIZE));

	const uint64_t *word = map_find(&unwinder->site_words, align_down(address, WORD));
	struct cursor bytes = cursor_over(word, WORD);

	cursor_take(&bytes, address % WORD);
	*out = cursor_uint(&bytes, size);
	return !bytes.failed;
}

static bool read_memory(void *context, uint64_t address, size_t size, uint64_t *out)
{
	const struct memory *memory = context;
	struct cursor stack = memory->stack;

	if (memory->is_in_slot)
		return read_site(memory->unwinder, address, size, out);
	cursor_take(&stack, address - memory->stack_start);
	*out = cursor_uint(&stack, size);
	return !stack.failed ||
	       (memory->unwinder->read_elsewhere &&
		memory->unwinder->read_elsewhere(memory->unwinder->context, address, size, out));
}

static bool follow_frame_pointer(struct unwind_state *state, size_t word)
{
	uint64_t *registers = state->registers;
	uint64_t frame = registers[ARCH_FRAME_REGISTER];

	if (frame < registers[ARCH_STACK_REGISTER])
		return false;
	registers[ARCH_STACK_REGISTER] = frame + 2 * word;
	state->is_interrupted = false;
	if (!state->read(state->context, frame, word, &registers[ARCH_FRAME_REGISTER]) ||
	    !state->read(state->context, frame + word, word, &registers[ARCH_PC_COLUMN]))
		return false;
	registers[ARCH_PC_COLUMN] = arch_plain_address(registers[ARCH_PC_COLUMN]);
	return true;
}

/* Most versions keep no frame pointer there on x86-64, and only align the stack for their call. */
static enum unwind_outcome leave_python_trampoline(struct unwind_state *state,
						   struct address_space *space, uint64_t address)
{
	uint64_t *registers = state->registers, sp = registers[ARCH_STACK_REGISTER];
	const char *name = address_space_find(space, address).symbol;

	if (!ARCH_CALL_PUSHES || state->is_interrupted || registers[ARCH_FRAME_REGISTER] == sp ||
	    !name || !text_starts_with(name, PYTHON_TRAMPOLINE_PREFIX))
		return UNWIND_NO_RULE;
	state->pc_place = sp + WORD;
	registers[ARCH_STACK_REGISTER] = sp + 2 * WORD;
	return state->read(state->context, sp + WORD, WORD, &registers[ARCH_PC_COLUMN])
		       ? UNWIND_MOVED
		       : UNWIND_ENDED;
}

/* For a CPU on which a signal handler returns into the vDSO, which has no CFI for that. */
static enum unwind_outcome leave_signal(struct unwind_state *state, struct cursor code)
{
	if (!ARCH_SIGNAL_REGISTERS_AT ||
	    arch_origin_of(code.at, 0, cursor_left(&code)) != ORIGIN_SIGNAL)
		return UNWIND_NO_RULE;

	uint64_t place = state->registers[ARCH_STACK_REGISTER] + ARCH_SIGNAL_REGISTERS_AT;

	for (size_t i = 0; i < ARCH_SAMPLED_COUNT; i++)
		if (!state->read(state->context, place + i * WORD, WORD, &state->registers[i]))
			return UNWIND_ENDED;
	state->is_interrupted = true;
	return UNWIND_MOVED;
}

static bool frame_pointer_leads_to_file(struct unwind_state state,
					const struct address_space *space)
{
	uint64_t bias;

	return follow_frame_pointer(&state, WORD) &&
	       address_space_file(space, state.registers[ARCH_PC_COLUMN], &bias);
}

/* In a function that never returns, the search runs on into the next one, and may be misled. */
static bool guess_caller(struct unwind_state *state)
{
	const struct unwinder *unwinder = ((const struct memory *)state->context)->unwinder;
	struct unwind_state scanned = *state;
	bool is_found = return_search_step(unwinder->space, state);

	if (!unwinder->scans_stack || (is_found && return_search_is_aligned(state->pc_place)) ||
	    !return_search_scan(unwinder->space, &scanned))
		return is_found;

	/* The frame pointer may be a caller's, so the nearer of the two counts. */
	if (!is_found && state->registers[ARCH_FRAME_REGISTER] < scanned.pc_place &&
	    frame_pointer_leads_to_file(*state, unwinder->space))
		return false;
	*state = scanned;
	return true;
}

/* Adds the frame, and moves on to its caller's if that can be found. */
static bool take_frame(struct unwind_state *state, struct unwound_frames *out, size_t first)
{
	struct memory *memory = state->context;
	struct address_space *space = memory->unwinder->space;
	uint64_t address = state->registers[ARCH_PC_COLUMN] - !state->is_interrupted, bias = 0;
	struct code_file *file = address_space_file(space, address, &bias);
	bool is_runtime = file && strstr(path_base(code_file_path(file)), RUNTIME_NAME);
	struct cursor code =
		file ? elf_file_bytes(code_file_elf(file), address - bias) : cursor_over(NULL, 0);
	enum unwind_outcome outcome = UNWIND_NO_RULE;

	if (!file && ranges_find(&memory->unwinder->stubs, address)) {
		vec_push(out, { address, .is_runtime = true });
		return false;
	}
	memory->is_in_slot = is_runtime && !cursor_left(&code);
	if (memory->is_in_slot && out->count > first)
		vec_last(out).is_traced = true;
	else
		vec_push(out, { address, .is_runtime = is_runtime, state->is_interrupted,
				.is_guessed = memory->has_guessed });
	if (file)
		outcome = unwind_rules_step(code_file_unwind_rules(file), address - bias, state);
	else
		outcome = leave_python_trampoline(state, space, address);
	if (file && outcome == UNWIND_NO_RULE)
		outcome = leave_signal(state,
				       elf_file_bytes(code_file_elf(file),
						      state->registers[ARCH_PC_COLUMN] - bias));
	memory->has_guessed |= outcome == UNWIND_NO_RULE;
	if (file && !is_runtime && outcome == UNWIND_NO_RULE && guess_caller(state)) {
		vec_last(out).is_guessed = true;
		outcome = UNWIND_MOVED;
	}
	if (outcome == UNWIND_MOVED && !memory->is_in_slot) {
		vec_last(out).sp = state->registers[ARCH_STACK_REGISTER] - ARCH_CALL_PUSHES;
		vec_last(out).ends_signal = state->is_interrupted;
		vec_last(out).return_place = state->pc_place;
		vec_last(out).return_address = state->registers[ARCH_PC_COLUMN];
	}
	memory->is_in_slot = false;
	return outcome == UNWIND_NO_RULE ? follow_frame_pointer(state, WORD)
					 : outcome == UNWIND_MOVED;
}

/* The register may hold any value, so the chain ends where it leads to no file. */
static bool take_32_bit_frame(struct unwind_state *state, struct unwound_frames *out)
{
	const struct memory *memory = state->context;
	uint64_t *pc = &state->registers[ARCH_PC_COLUMN], bias;

	vec_push(out, { *pc - !state->is_interrupted, .is_guessed = !state->is_interrupted });
	return follow_frame_pointer(state, sizeof(uint32_t)) &&
	       address_space_file(memory->unwinder->space, *pc, &bias);
}

void unwind_sample(struct unwinder *unwinder, const struct sampled_thread *thread,
		   struct unwound_frames *out)
{
	static const uint8_t columns[ARCH_SAMPLED_COUNT] = ARCH_SAMPLED_COLUMNS;
	struct memory memory = { unwinder, .stack = thread->stack };
	struct unwind_state state = { .is_interrupted = true, &memory, read_memory };
	size_t first = out->count;

	for (size_t i = 0; i < ARCH_SAMPLED_COUNT; i++)
		state.registers[columns[i]] = thread->registers[i];
	memory.stack_start = state.registers[ARCH_STACK_REGISTER];
	for (size_t steps = 0; steps < (unwinder->most_frames ?: MOST_FRAMES); steps++)
		if (!(thread->is_32_bit ? take_32_bit_frame(&state, out)
					: take_frame(&state, out, first)) ||
		    !state.registers[ARCH_PC_COLUMN])
			break;
}
