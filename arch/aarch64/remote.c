/*
 * remote: see arch/remote.h.
 *
 * This kernel rewinds an interrupted system call before it reports the stop, so such a thread
 * looks as if it were just about to make the call.
 */
#include "arch/remote.h"

#include <elf.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "arch/aarch64/code/emit.h"

#define WAY_BACK_SIZE (2 * A64_SIZE)
#define BRANCH_TYPE_FLAGS 0xc00
#define FLOATS_SIZE (32 * 16 + 8) /* the vectors, then fpsr and fpcr */
#define SVE_SET_HEADER 16

/* As the kernel leaves it at sp for a signal's handler. */
struct signal_frame {
	siginfo_t information;
	ucontext_t context;
};

unsigned arch_thread_vector_set(void)
{
	return 0;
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
