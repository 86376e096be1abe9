/*
 * remote: see arch/remote.h.
 *
 * This kernel rewinds an interrupted system call before it reports the stop, and forgets that
 * there was one. Only what the thread was seen to wait in just before tells the difference.
 */
#include "arch/remote.h"

#include <elf.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <time.h>

#include "arch/aarch64/code/emit.h"

#define AFTER_GETPID (3 * A64_SIZE) /* bytes into the trampoline */
#define BRANCH_TYPE_FLAGS 0xc00
#define VECTOR_COUNT 32

/* As the kernel leaves it at sp for a signal's handler. */
struct signal_frame {
	siginfo_t information;
	ucontext_t context;
};

_Static_assert(offsetof(struct signal_frame, context.uc_mcontext.regs) == ARCH_SIGNAL_REGISTERS_AT,
	       "where the unwinder looks");

unsigned arch_thread_vector_set(void)
{
	return getauxval(AT_HWCAP) & HWCAP_SVE ? NT_ARM_SVE : NT_PRFPREG;
}

uint64_t arch_thread_pc(const struct arch_thread *thread)
{
	return thread->registers.pc;
}

void arch_thread_move(struct arch_thread *thread, uint64_t pc)
{
	thread->registers.pc = pc;
}

uint64_t arch_thread_sp(const struct arch_thread *thread)
{
	return thread->registers.sp;
}

void arch_thread_sample(const struct arch_thread *thread, uint64_t registers[ARCH_SAMPLED_COUNT])
{
	__builtin_memcpy(registers, &thread->registers, ARCH_SAMPLED_COUNT * sizeof(*registers));
}

void arch_thread_drop_system_call(pid_t tid)
{
	ptrace(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL,
	       &(struct iovec){ &(int){ -1 }, sizeof(int) });
}

static bool is_in_seen_call(const struct arch_thread *thread, uint64_t pc)
{
	uint64_t number = thread->registers.regs[A64_X8];

	return pc == thread->seen.next_pc && thread->registers.sp == thread->seen.sp &&
	       (number == thread->seen.number || number == SYS_restart_syscall);
}

static bool will_restart(const struct arch_thread *thread)
{
	return is_in_seen_call(thread, thread->registers.pc + A64_SIZE);
}

static bool may_wait(uint64_t number)
{
	return system_call_fails_on_stop(number) || number == SYS_ppoll || number == SYS_pselect6 ||
	       number == SYS_nanosleep || number == SYS_clock_nanosleep || number == SYS_futex ||
	       number == SYS_wait4 || number == SYS_waitid || number == SYS_rt_sigsuspend ||
	       number == SYS_restart_syscall;
}

/* A thread that a signal had stopped was not seen in its call, but its pc is at the svc. */
bool arch_thread_is_waiting(const struct arch_thread *thread, uint32_t code_at_pc)
{
	const unsigned long long *x = thread->registers.regs;

	return (will_restart(thread) || (code_at_pc == A64_SVC && may_wait(x[A64_X8]))) &&
	       !system_call_waits_for_lock(x[A64_X8], x[1], x[2]);
}

/* Made anew, these would wait their whole time again. The kernel knows what is left of it. */
static bool counts_down(const unsigned long long *x)
{
	return x[A64_X8] == SYS_nanosleep ||
	       (x[A64_X8] == SYS_clock_nanosleep && !(x[1] & TIMER_ABSTIME)) ||
	       (x[A64_X8] == SYS_futex && (x[1] & FUTEX_CMD_MASK) == FUTEX_WAIT && x[3]);
}

enum arch_call_state arch_thread_call(const struct arch_thread *thread, struct arch_call *out)
{
	const struct user_regs_struct *r = &thread->registers;
	const unsigned long long *x = r->regs;

	*out = (struct arch_call){ x[A64_X8],     { x[0], x[1], x[2], x[3], x[4], x[5] },
				   (int64_t)x[0], r->pc,
				   r->sp,         r->pstate };
	if (will_restart(thread))
		return counts_down(x) ? CALL_COUNTS_DOWN : CALL_RESTARTS;
	out->pc -= A64_SIZE;
	out->arguments[0] = thread->seen.first_argument;
	return is_in_seen_call(thread, r->pc) ? CALL_ENDED : CALL_NONE;
}

void arch_thread_begin_call(struct arch_thread *thread, const struct arch_call *call)
{
	struct user_regs_struct *r = &thread->registers;

	r->regs[A64_X8] = call->number;
	for (size_t i = 0; i < ARRAY_SIZE(call->arguments); i++)
		r->regs[i] = call->arguments[i];
	r->pc = call->pc;
	r->sp = call->sp;
	r->pstate = call->flags;
	thread->seen = (__typeof__(thread->seen)){ call->number, call->arguments[0], call->sp,
						   call->pc + A64_SIZE };
}

void arch_thread_end_call(struct arch_thread *thread, const struct arch_call *call)
{
	arch_thread_begin_call(thread, call);
	thread->registers.regs[0] = (uint64_t)call->result;
	thread->registers.pc += A64_SIZE;
}

void arch_thread_keep_count(struct arch_thread *thread)
{
	thread->registers.regs[A64_X8] = SYS_restart_syscall;
}

uint64_t arch_call_result_before(const struct arch_call *call)
{
	return call->arguments[0];
}

struct arch_thread arch_thread_rewound(const struct arch_thread *thread)
{
	return *thread;
}

size_t arch_write_trampoline(uint8_t out[ARCH_TRAMPOLINE_ROOM])
{
	struct emitter emitter = { .out = out };

	emit_u32(&emitter, A64_SVC);
	a64_emit_system_call(&emitter, SYS_getpid);
	a64_emit_system_call(&emitter, SYS_rt_sigreturn);
	return emitter.size;
}

/* NT_ARM_SVE begins with this. Whole vectors follow, or else what NT_PRFPREG holds. */
struct scalable_set {
	uint32_t size, most_size;
	uint16_t vector_size, most_vector_size, flags, unused;
};

static void write_vectors(uint8_t *out, size_t room, const struct arch_call_frame *frame)
{
	struct fpsimd_context *floats = (void *)out;
	struct sve_context *whole = (void *)(floats + 1);
	const uint8_t *from = frame->vectors;
	struct scalable_set set = {};

	if (arch_thread_vector_set() == NT_ARM_SVE) {
		__builtin_memcpy(&set, from, sizeof(set));
		from += sizeof(set);
	}

	/* After the vectors come 17 predicates, then fpsr and fpcr. */
	bool is_whole = set.flags & 1;
	size_t each = is_whole ? set.vector_size : sizeof(*floats->vregs);
	size_t size = align_up(VECTOR_COUNT * each + (is_whole ? 17 * each / 8 : 0), 16);

	floats->head = (struct _aarch64_ctx){ FPSIMD_MAGIC, sizeof(*floats) };
	__builtin_memcpy(&floats->fpsr, from + size, sizeof(floats->fpsr));
	__builtin_memcpy(&floats->fpcr, from + size + sizeof(floats->fpsr), sizeof(floats->fpcr));
	for (size_t i = 0; i < VECTOR_COUNT; i++)
		__builtin_memcpy(&floats->vregs[i], from + i * each, sizeof(*floats->vregs));
	if (is_whole && sizeof(*floats) + 2 * sizeof(*whole) + size <= room) {
		whole->head = (struct _aarch64_ctx){ SVE_MAGIC, (uint32_t)(sizeof(*whole) + size) };
		whole->vl = set.vector_size;
		__builtin_memcpy(whole + 1, from, size);
	}
}

uint64_t arch_write_call_frame(uint8_t out[ARCH_CALL_FRAME_ROOM],
			       const struct arch_call_frame *frame)
{
	const int unchanged_stack = 0x7f; /* flags that sigaltstack refuses */
	struct signal_frame made = { .context.uc_stack.ss_flags = unchanged_stack };
	mcontext_t *machine = &made.context.uc_mcontext;

	/* Both have x0 to x30, sp, pc and pstate in a row. */
	__builtin_memcpy((uint8_t *)machine + offsetof(mcontext_t, regs), &frame->thread->registers,
			 sizeof(frame->thread->registers));
	made.context.uc_sigmask.__val[0] = frame->signal_mask;
	write_vectors(machine->__reserved, sizeof(machine->__reserved), frame);
	__builtin_memcpy(out, &made, sizeof(made));
	return frame->address;
}

struct arch_thread arch_thread_calling(const struct arch_call_frame *frame, uint64_t sp,
				       uint64_t function, const uint64_t arguments[4])
{
	struct arch_thread calling = *frame->thread;
	struct user_regs_struct *r = &calling.registers;

	for (size_t i = 0; i < 4; i++)
		r->regs[i] = arguments[i];
	r->regs[A64_LR] = frame->trampoline + A64_SIZE;
	r->pstate &= ~(uint64_t)BRANCH_TYPE_FLAGS;
	r->sp = sp;
	r->pc = function;
	return calling;
}

struct arch_thread arch_thread_making_call(const struct arch_call_frame *frame, uint64_t sp,
					   uint64_t number, const uint64_t arguments[6])
{
	struct arch_thread calling = arch_thread_calling(frame, sp, frame->trampoline, arguments);

	calling.registers.regs[4] = arguments[4];
	calling.registers.regs[5] = arguments[5];
	calling.registers.regs[A64_X8] = number;
	return calling;
}

uint64_t arch_thread_call_number(const struct arch_thread *thread)
{
	return thread->registers.regs[A64_X8];
}

bool arch_thread_has_pointer(pid_t tid, const struct arch_thread *thread)
{
	uint64_t pointer = 0;

	(void)thread;
	ptrace(PTRACE_GETREGSET, tid, NT_ARM_TLS, &(struct iovec){ &pointer, sizeof(pointer) });
	return pointer;
}

bool arch_thread_has_returned(const struct arch_thread *thread, uint64_t trampoline,
			      uint64_t *result)
{
	*result = thread->registers.regs[0];
	return thread->registers.pc == trampoline + AFTER_GETPID;
}

/* In a signal's frame, the record of the floating-point registers closely follows the pc. */
bool arch_is_interrupted_pc(const uint8_t *stack, size_t at, size_t size)
{
	const size_t record = at + offsetof(mcontext_t, __reserved) - offsetof(mcontext_t, pc);

	return record + A64_SIZE <= size && a64_word(stack + record) == FPSIMD_MAGIC;
}
