/* support: the parts of arch/runtime.h that C can express. */
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>

#include "arch/aarch64/code/emit.h"
#include "arch/aarch64/runtime/layout.h"
#include "arch/go_hooks.h"

#pragma GCC visibility push(hidden)
arch_handler arch_leave, arch_pass, pop_and_jump;
void enter_slowly(struct arch_registers *registers, uint32_t serial);
void leave_slowly(struct arch_registers *registers, const struct arch_site *site);

/* The linker's names for the bounds of this library's code. */
extern const char __ehdr_start[], _etext[];
#pragma GCC visibility pop

#pragma weak _setjmp /* as in libmcount/imports.h */

#define REMEMBERED_CALLS 4096

struct arch_hook *arch_hook_pages[HOOK_PAGES];
struct arch_callbacks arch_callbacks;
const struct arch_go_hooks *const arch_go_hooks = NULL;
struct arch_jump_sample arch_jump_sample;
const volatile uint64_t *arch_short_ticks;

/*
 * x8 says where a large result goes, and only at the entry. A later call may take a row over, in
 * any thread, and the result is then not read.
 */
static struct result_place {
	uint64_t address, check;
} result_places[REMEMBERED_CALLS];

static uint64_t key_of(const struct arch_registers *registers, uint32_t serial)
{
	return (arch_sp(registers) ^ (uint64_t)serial << 40) * 0x9e3779b97f4a7c15;
}

static struct result_place *result_place_of(uint64_t key)
{
	return &result_places[(key >> 52) % REMEMBERED_CALLS];
}

/* Leaves in x17 the slot or 0, and in x16 the stub's tail that leads to the target. */
void enter_slowly(struct arch_registers *registers, uint32_t serial)
{
	uint64_t *general = registers->general, key = key_of(registers, serial);
	uint64_t next = arch_callbacks.enter(registers, serial);
	uint64_t offset = next - (uint64_t)arch_slots;

	general[A64_X17] = 0;
	if (offset < sizeof(arch_slots)) {
		const struct arch_site *site = &arch_sites[offset / SLOT_SIZE];

		if (site->return_word & EVENT_HAS_PAYLOAD)
			*result_place_of(key) =
				(struct result_place){ general[A64_X8], general[A64_X8] ^ key };
		general[A64_X17] = next;
		next = site->target;
	}
	general[A64_X16] = next - STUB_TAIL_SIZE;
	if (next >= (uint64_t)__ehdr_start && next < (uint64_t)_etext) {
		((uint64_t *)arch_sp(registers))[-1] = next;
		general[A64_X16] = (uint64_t)pop_and_jump;
	}
}

void leave_slowly(struct arch_registers *registers, const struct arch_site *site)
{
	uint64_t key = key_of(registers, site->serial), x8 = registers->general[A64_X8];
	struct result_place place = *(volatile struct result_place *)result_place_of(key);

	registers->general[A64_X8] = (place.address ^ key) == place.check ? place.address : 0;
	arch_callbacks.leave(registers, site->serial, site->return_word);
	registers->general[A64_X8] = x8;
}

/* This must precede any patch, for setjmp() may be traced. */
void arch_start(void)
{
	jmp_buf buffer;

	if (!_setjmp)
		return;
	_setjmp(buffer);
	__asm__ volatile("mov %0, sp" : "=r"(arch_jump_sample.sp));
	__builtin_memcpy(arch_jump_sample.words, buffer, sizeof(arch_jump_sample.words));
}

_Static_assert(sizeof(jmp_buf) >= sizeof(arch_jump_sample.words), "a sample is part of a jmp_buf");

/* A kernel with a smaller address space signs lower bits than the unwind entry clears. */
bool arch_can_unwind_slots(void)
{
	const uint64_t all = (1ULL << ADDRESS_BITS) - 1;

	return arch_plain_address(all) == all;
}

arch_handler *arch_deciding_handler(void)
{
	return arch_enter_slowly;
}

arch_handler *arch_profiler_handler(const struct arch_hook *hook)
{
	(void)hook;
	return arch_enter_slowly;
}

unsigned arch_slot_pushed(unsigned offset)
{
	return offset < SLOT_RETURN_AT ? 16 : 0;
}

uint64_t arch_slot_return_address(const struct arch_site *site)
{
	return (uint64_t)arch_slots[site - arch_sites] + SLOT_RETURN_AT;
}

struct arch_signal_place arch_signal_place(uint64_t sp)
{
	mcontext_t *machine = &((ucontext_t *)(sp + sizeof(siginfo_t)))->uc_mcontext;

	return (struct arch_signal_place){ (uint64_t *)&machine->sp, (uint64_t *)&machine->pc };
}

void arch_write_slot(uint8_t *out, size_t index)
{
	struct emitter emitter = { .out = out, .address = (uint64_t)arch_slots[index] };

	a64_emit_call_to_register(&emitter, A64_X16);
	a64_emit_adr(&emitter, A64_LR, emitter_here(&emitter));
	a64_emit_jump(&emitter, (uint64_t)arch_leave);
}

/* No code of this library uses them. */
void arch_call_preserving_vectors(void (*function)(void))
{
	function();
}

bool arch_has_shadow_stack(void)
{
	register uint64_t absent __asm__("x16") = 1;

	__asm__ volatile("hint 40" : "+r"(absent)); /* chkfeat, for a guarded control stack */
	return !absent;
}

long arch_set_signal_handler(int number, void (*handler)(int))
{
	struct {
		void (*handler)(int);
		unsigned long flags;
		uint64_t restorer, mask;
	} action = { handler, SA_RESTART, 0, 0 };

	return arch_system_call(SYS_rt_sigaction, number, (long)&action, 0, sizeof(action.mask), 0,
				0);
}

uint64_t arch_signal_restorer(void)
{
	return 0;
}

void arch_context_registers(const ucontext_t *context, uint64_t *out)
{
	for (size_t i = 0; i < A64_SP; i++)
		out[i] = context->uc_mcontext.regs[i];
	out[A64_SP] = context->uc_mcontext.sp;
	out[ARCH_PC_COLUMN] = context->uc_mcontext.pc;
}

/* Zero also means that there has been none. */
bool arch_context_last_fault(const ucontext_t *context, uint64_t *address)
{
	*address = context->uc_mcontext.fault_address;
	return *address;
}

uint64_t arch_context_sp(const ucontext_t *context)
{
	return context->uc_mcontext.sp;
}

/* A saved context resumes at x30. A fresh one starts elsewhere, and returns there. */
uint64_t arch_context_pc(const ucontext_t *context)
{
	uint64_t link = context->uc_mcontext.regs[A64_LR];

	return link == context->uc_mcontext.pc ? 0 : link;
}

const void *arch_describe_frame(struct arch_frame_table *table, uint64_t pc, uint64_t original,
				unsigned pushed)
{
	/* x30 still holds the program's value, so the return address has libgcc's spare column. */
	const uint8_t return_column = 96;

	return frame_table_fill(table, pc, original, pushed, A64_SP, return_column);
}

arch_handler *arch_plain_handler(void)
{
	return arch_enter;
}

/* Every program runs in the callbacks. */
arch_handler *arch_prepare_capture(struct arch_hook *hook, struct capture_code at_entry,
				   struct capture_code at_return)
{
	(void)hook, (void)at_entry, (void)at_return;
	return arch_enter_slowly;
}

arch_handler *arch_skipping_handler(uint64_t own)
{
	(void)own;
	return arch_pass;
}

void arch_set_thread_pointer(void *pointer)
{
	__asm__ volatile("msr tpidr_el0, %0" : : "r"(pointer) : "memory");
}

/* The stubs of this CPU have no register to spare for it. */
void arch_find_state(void)
{
}
