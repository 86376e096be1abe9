/*
 * remote: the registers of a thread that ptrace has stopped, and how to make it call a function.
 *
 * Such a call returns to a trampoline, which makes two system calls: getpid(), where the tracer
 * sees that the call has ended, and rt_sigreturn(), with a frame that holds the thread's own state.
 * The tracer normally restores the thread between the two. If it has died, the second does that.
 * No system call is ever cancelled, for a seccomp filter would see it as number -1.
 * For binary/process/ and recorder/attach/, and only for the host's CPU.
 */
#pragma once

#include <sys/syscall.h>
#include <sys/types.h>
#include <sys/user.h>

#include "arch/sampled.h"

/* Older headers lack these, and newer CPUs the last. */
#define CALL_IO_URING_ENTER 426
#define CALL_EPOLL_PWAIT2 441
#ifndef SYS_epoll_wait
#define SYS_epoll_wait SYS_epoll_pwait
#endif

struct arch_thread {
	struct user_regs_struct registers; /* as NT_PRSTATUS has them */

	/* The system call that it was in just before it was stopped, which some CPUs forget. */
	struct {
		uint64_t number, first_argument, sp, next_pc;
	} seen;
};

/*
 * Call it with each change of the registers: on some CPUs, the kernel keeps elsewhere that a system
 * call is under way.
 */
void arch_thread_drop_system_call(pid_t tid);

/* Whether the call fails with EINTR, having done nothing, when its thread is merely stopped. */
bool system_call_fails_on_stop(uint64_t number);

/* For each CPU's remote.c. */
bool system_call_waits_for_lock(uint64_t number, uint64_t second, uint64_t third);

/* ptrace's number for the set of vector and floating-point registers, and a bound on its size. */
unsigned arch_thread_vector_set(void);
#define ARCH_VECTORS_ROOM 16384

#define ARCH_TRAMPOLINE_ROOM 24
#define ARCH_CALL_FRAME_ROOM (ARCH_VECTORS_ROOM + 2048)
#define ARCH_BELOW_STACK 128 /* what a function may use under its stack pointer */

/* The next instruction to run: that of the system call, if it is to be restarted. */
uint64_t arch_thread_pc(const struct arch_thread *thread);
void arch_thread_move(struct arch_thread *thread, uint64_t pc);
uint64_t arch_thread_sp(const struct arch_thread *thread);

/* In the order of ARCH_SAMPLED_MASK. */
void arch_thread_sample(const struct arch_thread *thread, uint64_t registers[ARCH_SAMPLED_COUNT]);

/*
 * Whether it waits in a system call for the outside world, and not for one of libc's locks. If
 * `code_at_pc` is 0, some such calls may be missed.
 */
bool arch_thread_is_waiting(const struct arch_thread *thread, uint32_t code_at_pc);

struct arch_call {
	uint64_t number, arguments[6];
	int64_t result;
	uint64_t pc, sp, flags; /* at its instruction */
};

enum arch_call_state {
	CALL_NONE, /* only the registers are filled in, as if one had just ended */
	CALL_ENDED,
	CALL_RESTARTS,
	CALL_COUNTS_DOWN, /* it goes on by restart_syscall(), with the time that is left */
};

/* The system call that the thread was in when it was stopped. */
enum arch_call_state arch_thread_call(const struct arch_thread *thread, struct arch_call *out);

/*
 * Sets the registers so that the thread makes the call, which fails with EINTR if a signal's
 * handler runs first; or so that it has just made it.
 */
void arch_thread_begin_call(struct arch_thread *thread, const struct arch_call *call);
void arch_thread_end_call(struct arch_thread *thread, const struct arch_call *call);

/* For CALL_COUNTS_DOWN: makes it go on by restart_syscall(), where the kernel would not. */
void arch_thread_keep_count(struct arch_thread *thread);

/* What the register of a call's result holds before the call. */
uint64_t arch_call_result_before(const struct arch_call *call);

/* The same thread, outside any system call: about to make the one that it was in, if any. */
struct arch_thread arch_thread_rewound(const struct arch_thread *thread);

/* It begins with one more system call, which only arch_thread_making_call() runs. Returns the size.
 */
size_t arch_write_trampoline(uint8_t out[ARCH_TRAMPOLINE_ROOM]);

struct arch_call_frame {
	const struct arch_thread *thread;
	const uint8_t *vectors;
	size_t vectors_size;
	uint64_t signal_mask;
	uint64_t trampoline;
	uint64_t address; /* of the frame: a multiple of 64 */
};

/* Returns the sp at which a function is to be entered. */
uint64_t arch_write_call_frame(uint8_t out[ARCH_CALL_FRAME_ROOM],
			       const struct arch_call_frame *frame);

struct arch_thread arch_thread_calling(const struct arch_call_frame *frame, uint64_t sp,
				       uint64_t function, const uint64_t arguments[4]);

/* The same for a system call in place of a function. */
struct arch_thread arch_thread_making_call(const struct arch_call_frame *frame, uint64_t sp,
					   uint64_t number, const uint64_t arguments[6]);

/* For a thread that is stopped at a system call. */
uint64_t arch_thread_call_number(const struct arch_thread *thread);

/* Whether a halted thread has a thread pointer. */
bool arch_thread_has_pointer(pid_t tid, const struct arch_thread *thread);

/*
 * For a thread that is stopped at a system call: whether that is the trampoline's getpid(). If so,
 * `result` is what the function returned.
 */
bool arch_thread_has_returned(const struct arch_thread *thread, uint64_t trampoline,
			      uint64_t *result);

/* Whether the word at offset `at` of a stack is where a signal's frame keeps the pc. */
bool arch_is_interrupted_pc(const uint8_t *stack, size_t at, size_t size);
