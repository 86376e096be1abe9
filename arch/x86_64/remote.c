#include "arch/remote.h"

#include <cpuid.h>
#include <elf.h>
#include <sys/ucontext.h>

#include "arch/x86_64/code/emit.h"

#define NO_SYSTEM_CALL (-1ULL)
#define TRAP_AND_DIRECTION_FLAGS 0x500

/* What the kernel leaves in rax while it has yet to decide whether to restart. */
#define RESTART_FIRST 512
#define RESTART_UNLESS_HANDLED 514
#define RESTART_BY_BLOCK 516

#define AFTER_GETPID 11 /* bytes into the trampoline */

#define CONTEXT_AT 16
#define VECTORS_AT 1088
#define XSAVE_SOFTWARE_AT 464
#define XSAVE_HEADER_AT 512
#define XSAVE_LEAST_SIZE 576
#define XSAVE_MAGIC 0x46505853
#define XSAVE_END_MAGIC 0x46505845

unsigned arch_thread_vector_set(void)
{
	return NT_X86_XSTATE;
}

static bool is_in_system_call(const struct arch_thread *thread)
{
	return (long)thread->registers.orig_rax >= 0;
}

static bool will_restart(const struct arch_thread *thread)
{
	uint64_t error = -thread->registers.rax;

	return is_in_system_call(thread) &&
	       ((error >= RESTART_FIRST && error <= RESTART_UNLESS_HANDLED) ||
		error == RESTART_BY_BLOCK);
}

uint64_t arch_thread_pc(const struct arch_thread *thread)
{
	return thread->registers.rip - (will_restart(thread) ? ARCH_SYSTEM_CALL_SIZE : 0);
}

void arch_thread_move(struct arch_thread *thread, uint64_t pc)
{
	thread->registers.rip += pc - arch_thread_pc(thread);
}

uint64_t arch_thread_sp(const struct arch_thread *thread)
{
	return thread->registers.rsp;
}

void arch_thread_sample(const struct arch_thread *thread, uint64_t registers[ARCH_SAMPLED_COUNT])
{
	const struct user_regs_struct *r = &thread->registers;
	const uint64_t ordered[ARCH_SAMPLED_COUNT] = {
		r->rax, r->rbx, r->rcx,
		r->rdx, r->rsi, r->rdi,
		r->rbp, r->rsp, arch_thread_pc(thread),
		r->r8,  r->r9,  r->r10,
		r->r11, r->r12, r->r13,
		r->r14, r->r15,
	};

	for (size_t i = 0; i < ARCH_SAMPLED_COUNT; i++)
		registers[i] = ordered[i];
}

/* Nothing to do: orig_rax holds that state. */
void arch_thread_drop_system_call(pid_t tid)
{
	(void)tid;
}

bool arch_thread_is_waiting(const struct arch_thread *thread, uint32_t code_at_pc)
{
	const struct user_regs_struct *r = &thread->registers;

	(void)code_at_pc;
	return will_restart(thread) && !system_call_waits_for_lock(r->orig_rax, r->rsi, r->rdx);
}

enum arch_call_state arch_thread_call(const struct arch_thread *thread, struct arch_call *out)
{
	const struct user_regs_struct *r = &thread->registers;

	*out = (struct arch_call){
		r->orig_rax,     { r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9 },
		(int64_t)r->rax, r->rip - ARCH_SYSTEM_CALL_SIZE,
		r->rsp,          r->eflags
	};
	if (!will_restart(thread))
		return is_in_system_call(thread) ? CALL_ENDED : CALL_NONE;
	return -r->rax == RESTART_BY_BLOCK ? CALL_COUNTS_DOWN : CALL_RESTARTS;
}

void arch_thread_end_call(struct arch_thread *thread, const struct arch_call *call)
{
	struct user_regs_struct *r = &thread->registers;

	r->orig_rax = call->number;
	r->rdi = call->arguments[0];
	r->rsi = call->arguments[1];
	r->rdx = call->arguments[2];
	r->r10 = call->arguments[3];
	r->r8 = call->arguments[4];
	r->r9 = call->arguments[5];
	r->rax = (uint64_t)call->result;
	r->rip = call->pc + ARCH_SYSTEM_CALL_SIZE;
	r->rsp = call->sp;
	r->eflags = call->flags;
}

void arch_thread_begin_call(struct arch_thread *thread, const struct arch_call *call)
{
	arch_thread_end_call(thread, call);
	thread->registers.rax = -(uint64_t)RESTART_UNLESS_HANDLED;
}

/* Nothing to do: rax holds that state. */
void arch_thread_keep_count(struct arch_thread *thread)
{
	(void)thread;
}

uint64_t arch_call_result_before(const struct arch_call *call)
{
	return call->number;
}

struct arch_thread arch_thread_rewound(const struct arch_thread *thread)
{
	struct arch_thread rewound = *thread;

	if (will_restart(thread)) {
		rewound.registers.rip -= ARCH_SYSTEM_CALL_SIZE;
		rewound.registers.rax = -thread->registers.rax == RESTART_BY_BLOCK
						? SYS_restart_syscall
						: thread->registers.orig_rax;
	}
	rewound.registers.orig_rax = NO_SYSTEM_CALL;
	return rewound;
}

size_t arch_write_trampoline(uint8_t out[ARCH_TRAMPOLINE_ROOM])
{
	struct emitter emitter = { .out = out };

	emit_syscall(&emitter);
	emit_exchange(&emitter, X86_RAX, X86_RDI); /* the result waits in rdi */
	emit_move_constant(&emitter, X86_32_BITS, X86_RAX, SYS_getpid);
	emit_syscall(&emitter);
	emit_move_constant(&emitter, X86_32_BITS, X86_RAX, SYS_rt_sigreturn);
	emit_syscall(&emitter);
	return emitter.size;
}

/* A signal's frame has no room for what the thread has not used, such as AMX's tiles. */
static uint32_t used_vectors_size(const uint8_t *vectors)
{
	uint64_t in_use;
	uint32_t end = XSAVE_LEAST_SIZE, size, offset, unused;

	__builtin_memcpy(&in_use, vectors + XSAVE_HEADER_AT, sizeof(in_use));
	for (unsigned feature = 2; feature < 63; feature++) {
		if (in_use >> feature & 1) {
			__cpuid_count(0xd, feature, size, offset, unused, unused);
			end = MAX(end, offset + size);
		}
	}
	return end;
}

static void write_vectors(uint8_t *out, const struct arch_call_frame *frame)
{
	uint32_t size = (uint32_t)MIN(used_vectors_size(frame->vectors), frame->vectors_size);
	struct emitter emitter = { .out = out };

	emit_bytes(&emitter, frame->vectors, size);
	emit_u32(&emitter, XSAVE_END_MAGIC);
	emitter.size = XSAVE_SOFTWARE_AT;
	emit_u32(&emitter, XSAVE_MAGIC);
	emit_u32(&emitter, size + 4);
	emit_bytes(&emitter, frame->vectors + XSAVE_SOFTWARE_AT, 8); /* the CPU's features */
	emit_u32(&emitter, size);
}

uint64_t arch_write_call_frame(uint8_t out[ARCH_CALL_FRAME_ROOM],
			       const struct arch_call_frame *frame)
{
	const unsigned long with_vectors_and_ss = 7;
	const int unchanged_stack = 0x7f; /* flags that sigaltstack refuses */
	struct user_regs_struct r = arch_thread_rewound(frame->thread).registers;
	const uint64_t general[] = {
		r.r8,
		r.r9,
		r.r10,
		r.r11,
		r.r12,
		r.r13,
		r.r14,
		r.r15,
		r.rdi,
		r.rsi,
		r.rbp,
		r.rbx,
		r.rdx,
		r.rax,
		r.rcx,
		r.rsp,
		r.rip,
		r.eflags,
		r.cs | r.ss << 48,
	};
	ucontext_t context = { with_vectors_and_ss, .uc_stack.ss_flags = unchanged_stack };
	struct emitter emitter = { .out = out, .size = CONTEXT_AT - ARCH_CALL_PUSHES };

	for (size_t i = 0; i < ARRAY_SIZE(general); i++)
		context.uc_mcontext.gregs[i] = (greg_t)general[i];
	context.uc_mcontext.fpregs = (fpregset_t)(frame->address + VECTORS_AT);
	context.uc_sigmask.__val[0] = frame->signal_mask;
	emit_bytes(&emitter, &(uint64_t){ frame->trampoline + ARCH_SYSTEM_CALL_SIZE },
		   sizeof(uint64_t));
	emit_bytes(&emitter, &context, sizeof(context));
	write_vectors(out + VECTORS_AT, frame);
	return frame->address + CONTEXT_AT - ARCH_CALL_PUSHES;
}

_Static_assert(CONTEXT_AT + sizeof(ucontext_t) <= VECTORS_AT && VECTORS_AT % 64 == 0,
	       "the parts of a call's frame");

struct arch_thread arch_thread_calling(const struct arch_call_frame *frame, uint64_t sp,
				       uint64_t function, const uint64_t arguments[4])
{
	struct arch_thread calling = *frame->thread;
	struct user_regs_struct *r = &calling.registers;

	r->rdi = arguments[0];
	r->rsi = arguments[1];
	r->rdx = arguments[2];
	r->rcx = arguments[3];
	r->rax = 0;
	r->orig_rax = NO_SYSTEM_CALL;
	r->eflags &= ~(uint64_t)TRAP_AND_DIRECTION_FLAGS;
	r->rsp = sp;
	r->rip = function;
	return calling;
}

struct arch_thread arch_thread_making_call(const struct arch_call_frame *frame, uint64_t sp,
					   uint64_t number, const uint64_t arguments[6])
{
	struct arch_thread calling =
		arch_thread_calling(frame, sp + ARCH_CALL_PUSHES, frame->trampoline, arguments);

	calling.registers.rax = number;
	calling.registers.r10 = arguments[3];
	calling.registers.r8 = arguments[4];
	calling.registers.r9 = arguments[5];
	return calling;
}

uint64_t arch_thread_call_number(const struct arch_thread *thread)
{
	return thread->registers.orig_rax;
}

bool arch_thread_has_pointer(pid_t tid, const struct arch_thread *thread)
{
	(void)tid;
	return thread->registers.fs_base;
}

bool arch_thread_has_returned(const struct arch_thread *thread, uint64_t trampoline,
			      uint64_t *result)
{
	*result = thread->registers.rdi;
	return thread->registers.rip == trampoline + AFTER_GETPID;
}

/* In a signal's frame, the flags and the code segment follow the pc. */
bool arch_is_interrupted_pc(const uint8_t *stack, size_t at, size_t size)
{
	const uint64_t always_set = 0x202, user_code = 0x33;
	uint64_t after[2];

	if (at + 3 * sizeof(uint64_t) > size)
		return false;
	__builtin_memcpy(after, stack + at + sizeof(uint64_t), sizeof(after));
	return (after[0] & always_set) == always_set && (uint32_t)after[1] == user_code;
}
