/* support: the parts of arch/runtime.h that C can express. */
#include <asm/prctl.h>
#include <signal.h>
#include <sys/syscall.h>

#include "arch/runtime.h"
#include "arch/x86_64/code/emit.h"
#include "arch/x86_64/runtime/layout.h"

#pragma GCC visibility push(hidden)
arch_handler arch_enter_deciding, arch_enter_untimed, arch_leave, arch_leave_untimed,
	return_from_signal, enter_profiler;
uint64_t profiler_target;
#pragma GCC visibility pop

struct arch_hook *arch_hook_pages[HOOK_PAGES];
struct arch_callbacks arch_callbacks;
struct arch_jump_sample arch_jump_sample;
const volatile uint64_t *arch_short_ticks;

void arch_start(void)
{
}

bool arch_can_unwind_slots(void)
{
	return true;
}

arch_handler *arch_plain_handler(void)
{
	return arch_is_untimed ? arch_enter_untimed : arch_enter;
}

arch_handler *arch_skipping_handler(uint64_t own)
{
	return (arch_handler *)own;
}

arch_handler *arch_deciding_handler(void)
{
	return arch_enter_deciding;
}

arch_handler *arch_profiler_handler(const struct arch_hook *hook)
{
	profiler_target = hook->target;
	return enter_profiler;
}

unsigned arch_slot_pushed(unsigned offset)
{
	return 8 *
	       ((offset < SLOT_CALL_AT) + (offset >= SLOT_PUSH_WORD_AT) + (offset >= SLOT_JUMP_AT));
}

uint64_t arch_slot_return_address(const struct arch_site *site)
{
	return (uint64_t)arch_slots[site - arch_sites] + SLOT_RETURN_AT;
}

struct arch_signal_place arch_signal_place(uint64_t sp)
{
	greg_t *registers = ((ucontext_t *)sp)->uc_mcontext.gregs;

	return (struct arch_signal_place){ (uint64_t *)&registers[REG_RSP],
					   (uint64_t *)&registers[REG_RIP] };
}

void arch_write_slot(uint8_t *out, size_t index)
{
	const struct arch_site *site = &arch_sites[index];
	struct emitter emitter = { .out = out, .address = (uint64_t)arch_slots[index] };

	emit_endbr64(&emitter);
	emit_lea(&emitter, X86_RSP, memory_at(X86_RSP, 8));
	emit_call_through(&emitter, memory_near((uint64_t)&site->target));
	emit_push_memory(&emitter, memory_near((uint64_t)&site->return_address));
	emit_push_memory(&emitter, memory_near((uint64_t)&site->return_word));
	emit_jump(&emitter, (uint64_t)(arch_is_untimed ? arch_leave_untimed : arch_leave));
}

/* Legacy SSE code leaves the upper parts of the vector registers as they are. */
void arch_call_preserving_vectors(void (*function)(void))
{
	struct {
		_Alignas(16) uint8_t bytes[512];
	} state;

	__asm__ volatile("fxsave64 %0" : "=m"(state));
	function();
	__asm__ volatile("fxrstor64 %0" : : "m"(state));
}

bool arch_has_shadow_stack(void)
{
	uint64_t pointer = 0;

	__asm__ volatile("rdsspq %0" : "+r"(pointer)); /* a nop where there is none */
	return pointer;
}

/* Unwinders know a signal frame by these very bytes, if no FDE covers the byte before them. */
__asm__(".pushsection .text\n"
	"nop\n"
	"return_from_signal: movq $15, %rax; syscall\n"
	".popsection");

long arch_set_signal_handler(int number, void (*handler)(int))
{
	const unsigned long has_restorer = 0x04000000;
	struct {
		void (*handler)(int);
		unsigned long flags;
		arch_handler *restorer;
		uint64_t mask;
	} action = { handler, SA_RESTART | has_restorer, return_from_signal, 0 };

	return arch_system_call(SYS_rt_sigaction, number, (long)&action, 0, sizeof(action.mask), 0,
				0);
}

uint64_t arch_signal_restorer(void)
{
	return (uint64_t)return_from_signal;
}

void arch_context_registers(const ucontext_t *context, uint64_t *out)
{
	static const uint8_t places[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
					  REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
					  REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		out[i] = (uint64_t)context->uc_mcontext.gregs[places[i]];
}

bool arch_context_last_fault(const ucontext_t *context, uint64_t *address)
{
	const greg_t page_fault = 14;

	*address = (uint64_t)context->uc_mcontext.gregs[REG_CR2];
	return context->uc_mcontext.gregs[REG_TRAPNO] == page_fault;
}

uint64_t arch_context_sp(const ucontext_t *context)
{
	return (uint64_t)context->uc_mcontext.gregs[REG_RSP] - ARCH_CALL_PUSHES;
}

uint64_t arch_context_pc(const ucontext_t *context)
{
	return (uint64_t)context->uc_mcontext.gregs[REG_RIP];
}

const void *arch_describe_frame(struct arch_frame_table *table, uint64_t pc, uint64_t original,
				unsigned pushed)
{
	return frame_table_fill(table, pc, original, pushed, X86_RSP, X86_RIP);
}

/* No filter can object: the program's libc is about to make the same call. */
void arch_set_thread_pointer(void *pointer)
{
	*(void **)pointer = pointer;
	arch_system_call(SYS_arch_prctl, ARCH_SET_FS, (long)pointer, 0, 0, 0, 0);
}
