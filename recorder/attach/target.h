/*
 * target: a running process that is to be patched, as seen from outside: its threads, its
 * mappings, its libc and its libmcount. For recorder/attach/. Only its halt ever stops it.
 */
#pragma once

#include "binary/process/remote_call.h"
#include "binary/process/unwind.h"
#include "recorder/launch/program.h"
#include "wire/order.h"

struct target {
	pid_t pid;
	pid_t live_tid;    /* the first thread may have exited */
	pid_t waiting_tid; /* a thread that holds no lock while it waits for us, or 0 */
	struct halt halt;
	struct code_files *files;
	struct unwinder unwinder;
	struct process_maps maps;
	uint64_t trampoline; /* unused executable bytes for a remote call's trampoline, or 0 */
	uint64_t run_order;  /* in its libmcount, or 0 */
	uint64_t order_stack, busy; /* likewise: see struct runtime_mark */

	struct order_program program;
	bool can_dlopen; /* otherwise libmcount is mapped into it */
	bool is_go;      /* so its threads are on stacks that have no room for an order */
};

/* Says what the process runs. These two touch nothing. */
struct error *target_identify(pid_t pid, struct program *out);

/* Says why a process that has been identified cannot be attached to. */
struct error *target_vet(pid_t pid, bool is_forced);

/* The target must be closed even on failure. The mask is for struct halt. */
struct error *target_open(struct target *target, pid_t pid, uint64_t forbidden_if_unread);
void target_close(struct target *target);

/* Reads its maps again, and finds libmcount there. */
struct error *target_refresh(struct target *target);

/* The address of a function of its libc, or 0. */
uint64_t target_libc_function(const struct target *target, const char *name);

/* The start of a mapping such as "[vdso]", or 0. */
uint64_t target_find_mapping(const struct target *target, const char *name);

/* Whether a thread is still using the stack for orders, for an earlier recorder. */
bool target_is_stack_taken(const struct target *target);

/* How much stack there is for an order in this thread. */
uint64_t target_stack_room(const struct target *target, const struct halted_thread *thread);

/* The used part of a thread's stack, as far as it is worth reading. Of Go's, only a handler's. */
void target_read_stack(const struct target *target, const struct halted_thread *thread,
		       struct bytes *out);
void target_unwind(struct target *target, const struct halted_thread *thread,
		   const struct bytes *stack, struct unwound_frames *out);

/* A remote call in this thread, ready for remote_call_begin(). */
struct remote_call target_remote_call(struct target *target, struct halted_thread *thread,
				      size_t data_size);

/* The error to give when its filters forbid these uses of wire/sandbox.h. */
struct error *target_explain_sandbox(const struct target *target, uint64_t uses);
