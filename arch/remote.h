/*
 * remote: the registers of a thread that ptrace has stopped, and how to make it call a function.
 *
 * Such a call returns to a few bytes of code that ask the kernel to return from a signal, with a
 * frame that holds the thread's own state. The tracer normally steps in at that point. If it has
 * died, the thread still goes on where it was.
 */
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include "arch/sampled.h"

struct arch_thread {
	struct user_regs_struct registers; /* as NT_PRSTATUS has them */

	/* The system call that it was in just before it was stopped, if ARCH_FORGETS_SYSTEM_CALL.
	 */
	struct {
		uint64_t number, first_argument, sp, next_pc;
	} seen;
};

/* Goes with each change of the registers, where they do not say whether a call is under way. */
void arch_thread_drop_system_call(pid_t tid);

/* For each CPU's remote.c. */
bool system_call_fails_on_stop(uint64_t number);
bool system_call_waits_for_lock(uint64_t number, uint64_t second, uint64_t third);

/* The register set with all the rest, and a bound on its size. */
unsigned arch_thread_vector_set(void);
#define ARCH_VECTORS_ROOM 16384

#define ARCH_WAY_BACK_ROOM 16
#define ARCH_CALL_FRAME_ROOM (ARCH_VECTORS_ROOM + 2048)
#define ARCH_BELOW_STACK 128 /* what a function may use under its stack pointer */

/* The next instruction to run: that of the system call, if it is to be restarted. */
uint64_t arch_thread_pc(const struct arch_thread *thread);
void arch_thread_move(struct arch_thread *thread, uint64_t pc);
uint64_t arch_thread_sp(const struct arch_thread *thread);

/* In the order of ARCH_SAMPLED_MASK. */
void arch_thread_sample(const struct arch_thread *thread, uint64_t registers[ARCH_SAMPLED_COUNT]);

/*
 * It is in a system call that waits for the outside world, and not for one of libc's locks. With 0
 * for the code, some such calls may be missed.
 */
bool arch_thread_is_waiting(const struct arch_thread *thread, uint32_t code_at_pc);

/* Some system calls fail when their thread is merely stopped. This has them restarted. */
bool arch_thread_undo_interruption(struct arch_thread *thread);

/* The same thread, outside any system call: about to make the one that it was in, if any. */
struct arch_thread arch_thread_rewound(const struct arch_thread *thread);

/* Returns the size. */
size_t arch_write_way_back(uint8_t out[ARCH_WAY_BACK_ROOM]);

struct arch_call_frame {
	const struct arch_thread *thread;
	const uint8_t *vectors;
	size_t vectors_size;
	uint64_t signal_mask;
	uint64_t way_back;
	uint64_t address; /* of the frame: a multiple of 64 */
};

/* Returns the sp at which a function is to be entered. */
uint64_t arch_write_call_frame(uint8_t out[ARCH_CALL_FRAME_ROOM],
			       const struct arch_call_frame *frame);

struct arch_thread arch_thread_calling(const struct arch_call_frame *frame, uint64_t sp,
				       uint64_t function, const uint64_t arguments[4]);

/* Of a thread that is stopped at a system call: whether that is the way back's, and the result. */
bool arch_thread_has_returned(const struct arch_thread *thread, uint64_t way_back,
			      uint64_t *result);

/* Whether the word at offset `at` of a stack is where a signal's frame keeps the pc. */
bool arch_is_interrupted_pc(const uint8_t *stack, size_t at, size_t size);
