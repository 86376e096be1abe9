#include "libmcount/taps/crash_notes.h"

#include "arch/sampled.h"
#include "libmcount/kernel.h"
#include "libmcount/module.h"
#include "libmcount/sites.h"
#include "libmcount/stream.h"

/* After an overflow, the stack pointer lies below the stack by at most a frame. */
#define LARGEST_FRAME (1 << 20)

extern const char __ehdr_start[] __attribute__((visibility("hidden")));

_Static_assert(ARCH_SAMPLED_COUNT <= CRASH_REGISTERS, "a note has room for the registers");

static uint64_t as_untraced(uint64_t word)
{
	uint64_t address = arch_plain_address(word);
	unsigned pushed;

	/* The caller's own call may be one that was moved to its stub. */
	if (site_of_slot(address) && site_of_slot(address) < arch_sites + sites_end())
		word = address = sites_true_address(address);
	return address >= ARCH_PAGE_SIZE && modules_find_original(address, &address, &pushed)
		       ? address
		       : word;
}

static bool write_piece(uint64_t start, size_t size)
{
	struct draft draft;
	uint64_t *words =
		draft_open(&draft, event_word(EVENT_NOTE, NOTE_CRASH_MEMORY), start, size);

	if (!words)
		return false;
	for (size_t i = 0; i < size / sizeof(*words); i++)
		words[i] = as_untraced(((const uint64_t *)start)[i]);
	draft_close(&draft, stream_now(), size);
	return true;
}

/* `end` is 0 if it is not known. A thread's own data lies right above its stack. */
static void write_stack(uint64_t sp, uint64_t end)
{
	uint64_t at = align_down(sp, sizeof(uint64_t));

	if (!end)
		end = sp + MIN(arch_thread_pointer() - sp, CRASH_MOST_STACK_SIZE);
	while (at < sp + LARGEST_FRAME && at < end && !kernel_readable_size((void *)at, 1, false))
		at = align_down(at + ARCH_PAGE_SIZE, ARCH_PAGE_SIZE);
	for (size_t size; at < end; at += size) {
		size = kernel_readable_size((void *)at, MIN(end - at, CRASH_PIECE_SIZE), false);
		size = align_down(size, sizeof(uint64_t));
		if (!size || !write_piece(at, size))
			return;
	}
}

static bool lies_on(const stack_t *stack, uint64_t sp)
{
	return sp - (uint64_t)stack->ss_sp < stack->ss_size;
}

/* The kernel's frame for a signal repeats the bounds of the alternate stack, and is found by them.
 */
static uint64_t find_interrupted_sp(const stack_t *alternate, uint64_t sp)
{
	uint64_t end = (uint64_t)alternate->ss_sp + alternate->ss_size;

	if (kernel_readable_size((void *)sp, end - sp, false) < end - sp)
		return 0;
	for (sp = align_up(sp, sizeof(uint64_t)); sp + sizeof(mcontext_t) < end;
	     sp += sizeof(uint64_t)) {
		const ucontext_t *context = (const ucontext_t *)sp;

		if (context->uc_stack.ss_sp == alternate->ss_sp &&
		    context->uc_stack.ss_size == alternate->ss_size && !context->uc_link &&
		    !lies_on(alternate, arch_context_sp(context)))
			return arch_context_sp(context);
	}
	return 0;
}

static void make_registers_untraced(uint64_t *registers)
{
	uint64_t *pc = &registers[ARCH_PC_COLUMN];
	unsigned pushed = 0;

	if (site_of_slot(*pc))
		pushed = arch_slot_pushed((unsigned)((*pc - (uint64_t)arch_slots) % SLOT_SIZE));
	else
		modules_find_original(*pc, pc, &pushed);
	for (size_t i = 0; i < ARCH_SAMPLED_COUNT; i++)
		registers[i] = as_untraced(registers[i]);
	registers[ARCH_STACK_REGISTER] += pushed;
}

void crash_notes_write(struct crash_note *note, const stack_t *alternate)
{
	make_registers_untraced(note->registers);

	uint64_t sp = note->registers[ARCH_STACK_REGISTER];

	if (lies_on(alternate, sp)) {
		write_stack(sp, (uint64_t)alternate->ss_sp + alternate->ss_size);
		sp = find_interrupted_sp(alternate, sp);
	}
	if (sp)
		write_stack(sp, 0);
	note->runtime_bias = (uint64_t)__ehdr_start;
	modules_find_vdso(&note->vdso_start, &note->vdso_end);
	stream_write_note(NOTE_CRASH, 0, note, sizeof(*note));
}
