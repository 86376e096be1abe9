#include "binary/process/remote_call.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#define SYSTEM_CALL_STOP (SIGTRAP | 0x80)
#define RETURN_TIMEOUT_NS 2000000000
#define SIGNAL_BIT(number) (1ULL << ((number)-1))

/* The kernel kills for one of these if it is blocked. */
#define FAULTS                                                                                     \
	(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |      \
	 SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))

static bool save_thread(struct remote_call *remote)
{
	pid_t tid = remote->thread->tid;

	vec_resize(&remote->vectors, ARCH_VECTORS_ROOM);

	struct iovec vectors = { remote->vectors.items, remote->vectors.count };

	if (ptrace(PTRACE_GETREGSET, tid, arch_thread_vector_set(), &vectors) ||
	    ptrace(PTRACE_GETSIGMASK, tid, sizeof(uint64_t), &remote->frame.signal_mask))
		return false;
	remote->frame.vectors = remote->vectors.items;
	remote->frame.vectors_size = remote->vectors.count = vectors.iov_len;
	return true;
}

struct error *remote_call_begin(struct remote_call *remote)
{
	auto_free uint8_t *frame = xcalloc(1, ARCH_CALL_FRAME_ROOM);
	uint8_t trampoline[ARCH_TRAMPOLINE_ROOM];
	size_t trampoline_size = arch_write_trampoline(trampoline);
	pid_t pid = remote->halt->pid;
	uint64_t sp = remote->stack_end ?: arch_thread_sp(&remote->thread->actual);

	remote->data = align_down(sp - ARCH_BELOW_STACK - remote->data_size, 64);
	remote->frame = (struct arch_call_frame){
		.thread = &remote->thread->actual,
		.trampoline = remote->trampoline,
		.address = align_down(remote->data - ARCH_CALL_FRAME_ROOM, 64),
	};
	if (!remote->trampoline)
		return error_new("the code of process %d leaves no room for a trampoline", pid);
	if (!save_thread(remote))
		return error_errno("cannot read the registers of process %d", pid);
	remote->entry_sp = arch_write_call_frame(frame, &remote->frame);
	if (!process_write(remote->halt->memory, remote->frame.address, frame,
			   ARCH_CALL_FRAME_ROOM) ||
	    !process_read(remote->halt->memory, remote->trampoline, remote->covered,
			  ARCH_TRAMPOLINE_ROOM) ||
	    !halt_write_code(remote->halt, remote->trampoline, trampoline, trampoline_size))
		return error_errno("cannot write to the memory of process %d", pid);
	remote->has_begun = true;
	return NULL;
}

static bool is_fault(pid_t tid, int code)
{
	siginfo_t info;

	return code > 0 && code < SIGRTMIN && (SIGNAL_BIT(code) & FAULTS) &&
	       !ptrace(PTRACE_GETSIGINFO, tid, 0, &info) && info.si_code > 0;
}

static struct error *run_until_return(struct remote_call *remote, uint64_t *result)
{
	pid_t tid = remote->thread->tid, pid = remote->halt->pid;
	struct arch_thread now;
	bool has_returned = false;

	for (int signal = 0;;) {
		ptrace(PTRACE_SYSCALL, tid, 0, signal);

		int code = halt_await(remote->halt, tid, &remote->timeout);

		remote->thread->has_gone = code == HALT_GONE;
		remote->is_stuck = code == HALT_TIMED_OUT;
		if (remote->thread->has_gone)
			return error_new("process %d has ended", pid);
		if (remote->is_stuck)
			return error_new("a thread of process %d waits too long for a lock of the "
					 "loader's or the allocator's; try again later",
					 pid);
		if (is_fault(tid, code))
			return error_new("a call in process %d met %s, and was taken back", pid,
					 code == SIGSYS ? "its seccomp filter" : strsignal(code));
		if (code == SYSTEM_CALL_STOP && has_returned)
			return NULL;
		if (code == SYSTEM_CALL_STOP && halted_load(tid, &now))
			has_returned = arch_thread_has_returned(&now, remote->trampoline, result);
		signal = code < SIGRTMIN ? code : 0;
	}
}

static struct error *send_off(struct remote_call *remote, struct arch_thread calling)
{
	pid_t tid = remote->thread->tid;
	uint64_t held = ~FAULTS;

	if (!halted_store(tid, &calling))
		return error_errno("cannot set the registers of process %d", remote->halt->pid);
	remote->has_left = true;
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(held), &held);
	return NULL;
}

struct error *remote_call_run_with(struct remote_call *remote, uint64_t *result, uint64_t function,
				   const uint64_t arguments[4])
{
	uint64_t unwanted;

	return send_off(remote,
			arch_thread_calling(&remote->frame, remote->entry_sp, function, arguments))
		       ?: run_until_return(remote, result ?: &unwanted);
}

struct error *remote_call_system_with(struct remote_call *remote, int64_t *result, uint64_t number,
				      const uint64_t arguments[6])
{
	uint64_t unwanted;

	return send_off(remote, arch_thread_making_call(&remote->frame, remote->entry_sp, number,
							arguments))
		       ?: run_until_return(remote, result ? (uint64_t *)result : &unwanted);
}

struct error *remote_call_leave_with(struct remote_call *remote, uint64_t function,
				     const uint64_t arguments[4])
{
	struct error *err = send_off(
		remote, arch_thread_calling(&remote->frame, remote->entry_sp, function, arguments));

	remote->is_on_its_own = !err;
	return err;
}

/*
 * The kernel decides on a restart only where it delivers signals, so the thread must stop there
 * once more. Until then it has registers that are right even without that.
 */
static void restore_thread(struct remote_call *remote)
{
	struct halted_thread *thread = remote->thread;
	struct arch_thread rewound = arch_thread_rewound(&thread->actual);

	ptrace(PTRACE_SETREGSET, thread->tid, arch_thread_vector_set(),
	       &(struct iovec){ remote->vectors.items, remote->vectors.count });
	ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof(uint64_t), &remote->frame.signal_mask);
	halted_store(thread->tid, &rewound);
	ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
	ptrace(PTRACE_CONT, thread->tid, 0, 0);

	int code = halt_await_interrupt(remote->halt, thread->tid, RETURN_TIMEOUT_NS);

	thread->has_gone = code == HALT_GONE;
	thread->has_stopped = code >= 0 && halted_store(thread->tid, &thread->actual);
}

void remote_call_end(struct remote_call *remote)
{
	struct halted_thread *thread = remote->thread;

	if (remote->is_stuck) {
		/* Once the call ends, the trampoline will restore the thread. */
		ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
		thread->has_stopped = false;
	} else if (thread->has_gone) {
		thread->has_stopped = false;
	} else if (remote->has_left && !remote->is_on_its_own) {
		restore_thread(remote);
	}
	if (remote->has_begun && !remote->is_stuck && !remote->is_on_its_own)
		halt_write_code(remote->halt, remote->trampoline, remote->covered,
				ARCH_TRAMPOLINE_ROOM);
	vec_free(&remote->vectors);
}
