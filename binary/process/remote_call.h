/*
 * remote_call: borrows a halted thread to call functions in its process (arch/remote.h).
 *
 * Afterwards its registers and its signal mask are as before. Signals wait meanwhile.
 */
#pragma once

#include "binary/process/halt.h"
#include "utils/bytes.h"

/* Of the thread's stack, besides what the functions themselves use. */
#define REMOTE_CALL_STACK_SIZE (ARCH_CALL_FRAME_ROOM + ARCH_BELOW_STACK + 64)

struct remote_call {
	/* The caller's to fill in. */
	const struct halt *halt;
	struct halted_thread *thread;
	uint64_t trampoline; /* ARCH_TRAMPOLINE_ROOM bytes that are executable and unused */
	size_t data_size;    /* wanted at `data` */
	struct halt_timeout timeout;
	uint64_t stack_end; /* of memory to use in place of the thread's stack, or 0 */

	uint64_t data;
	uint64_t entry_sp;
	struct arch_call_frame frame;
	struct bytes vectors;
	uint8_t covered[ARCH_TRAMPOLINE_ROOM];
	bool has_begun, has_left, is_stuck, is_on_its_own;
};

struct error *remote_call_begin(struct remote_call *remote);

/* Up to four arguments. */
#define remote_call_run(remote, result, function, ...)                                             \
	remote_call_run_with(remote, result, function, (const uint64_t[4]){ __VA_ARGS__ })

struct error *remote_call_run_with(struct remote_call *remote, uint64_t *result, uint64_t function,
				   const uint64_t arguments[4]);

/* Up to six arguments. A failure of the call is a negative errno in `result`. */
#define remote_call_system(remote, result, number, ...)                                            \
	remote_call_system_with(remote, result, number, (const uint64_t[6]){ __VA_ARGS__ })

struct error *remote_call_system_with(struct remote_call *remote, int64_t *result, uint64_t number,
				      const uint64_t arguments[6]);

/* Lets the thread make the call, and then go on, once it is released. The trampoline stays. */
struct error *remote_call_leave_with(struct remote_call *remote, uint64_t function,
				     const uint64_t arguments[4]);

/* Also after a failure. The thread stays halted. */
void remote_call_end(struct remote_call *remote);
