#include "binary/process/errand.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#define SYSTEM_CALL_STOP (SIGTRAP | 0x80)
#define RETURN_PATIENCE_NS 2000000000
#define SIGNAL_BIT(number) (1ULL << ((number)-1))

/* The kernel kills for one of these if it is blocked. */
#define FAULTS                                                                                     \
	(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |      \
	 SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))

static bool save_thread(struct errand *errand)
{
	pid_t tid = errand->thread->tid;

	vec_resize(&errand->vectors, ARCH_VECTORS_ROOM);

	struct iovec vectors = { errand->vectors.items, errand->vectors.count };

	if (ptrace(PTRACE_GETREGSET, tid, arch_thread_vector_set(), &vectors) ||
	    ptrace(PTRACE_GETSIGMASK, tid, sizeof(uint64_t), &errand->frame.signal_mask))
		return false;
	errand->frame.vectors = errand->vectors.items;
	errand->frame.vectors_size = errand->vectors.count = vectors.iov_len;
	return true;
}

struct error *errand_begin(struct errand *errand)
{
	auto_free uint8_t *frame = xcalloc(1, ARCH_CALL_FRAME_ROOM);
	uint8_t way_back[ARCH_WAY_BACK_ROOM];
	size_t way_back_size = arch_write_way_back(way_back);
	pid_t pid = errand->halt->pid;

	errand->data = align_down(
		arch_thread_sp(&errand->thread->actual) - ARCH_BELOW_STACK - errand->data_size, 64);
	errand->frame = (struct arch_call_frame){
		.thread = &errand->thread->actual,
		.way_back = errand->way_back,
		.address = align_down(errand->data - ARCH_CALL_FRAME_ROOM, 64),
	};
	if (!save_thread(errand))
		return error_errno("cannot read the registers of process %d", pid);
	errand->entry_sp = arch_write_call_frame(frame, &errand->frame);
	if (!process_write(errand->halt->memory, errand->frame.address, frame,
			   ARCH_CALL_FRAME_ROOM) ||
	    !process_read(errand->halt->memory, errand->way_back, errand->covered,
			  ARCH_WAY_BACK_ROOM) ||
	    !halt_write_code(errand->halt, errand->way_back, way_back, way_back_size))
		return error_errno("cannot write to the memory of process %d", pid);
	errand->has_begun = true;
	return NULL;
}

static bool is_fault(pid_t tid, int code)
{
	siginfo_t info;

	return code > 0 && code < SIGRTMIN && (SIGNAL_BIT(code) & FAULTS) &&
	       !ptrace(PTRACE_GETSIGINFO, tid, 0, &info) && info.si_code > 0;
}

static struct error *run_until_return(struct errand *errand, uint64_t *result)
{
	pid_t tid = errand->thread->tid, pid = errand->halt->pid;
	struct arch_thread now;
	bool has_returned = false;

	for (int signal = 0;;) {
		ptrace(PTRACE_SYSCALL, tid, 0, signal);

		int code = halt_await(errand->halt, tid, &errand->patience);

		errand->thread->has_gone = code == HALT_GONE;
		errand->is_stuck = code == HALT_TIMED_OUT;
		if (errand->thread->has_gone)
			return error_new("process %d has ended", pid);
		if (errand->is_stuck)
			return error_new("a thread of process %d waits too long for a lock of the "
					 "loader's or the allocator's; try again later",
					 pid);
		if (is_fault(tid, code))
			return error_new("a call in process %d met %s, and was taken back", pid,
					 code == SIGSYS ? "its seccomp filter" : strsignal(code));
		if (code == SYSTEM_CALL_STOP && has_returned)
			return NULL;
		if (code == SYSTEM_CALL_STOP && halted_load(tid, &now))
			has_returned = arch_thread_has_returned(&now, errand->way_back, result);
		signal = code < SIGRTMIN ? code : 0;
	}
}

struct error *errand_call_with(struct errand *errand, uint64_t *result, uint64_t function,
			       const uint64_t arguments[4])
{
	struct arch_thread calling =
		arch_thread_calling(&errand->frame, errand->entry_sp, function, arguments);
	pid_t tid = errand->thread->tid;
	uint64_t held = ~FAULTS, unwanted;

	if (!halted_store(tid, &calling))
		return error_errno("cannot set the registers of process %d", errand->halt->pid);
	errand->has_left = true;
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(held), &held);
	return run_until_return(errand, result ?: &unwanted);
}

/*
 * The kernel decides on a restart only where it delivers signals, so the thread must stop there
 * once more. Until then it has registers that are right even without that.
 */
static void restore_thread(struct errand *errand)
{
	struct halted_thread *thread = errand->thread;
	struct arch_thread rewound = arch_thread_rewound(&thread->actual);

	ptrace(PTRACE_SETREGSET, thread->tid, arch_thread_vector_set(),
	       &(struct iovec){ errand->vectors.items, errand->vectors.count });
	ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof(uint64_t), &errand->frame.signal_mask);
	halted_store(thread->tid, &rewound);
	ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
	ptrace(PTRACE_CONT, thread->tid, 0, 0);

	int code = halt_await_interrupt(errand->halt, thread->tid, RETURN_PATIENCE_NS);

	thread->has_gone = code == HALT_GONE;
	thread->has_stopped = code >= 0 && halted_store(thread->tid, &thread->actual);
}

void errand_end(struct errand *errand)
{
	struct halted_thread *thread = errand->thread;

	if (errand->is_stuck) {
		/* It will find its own way back. */
		ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
		thread->has_stopped = false;
	} else if (thread->has_gone) {
		thread->has_stopped = false;
	} else if (errand->has_left) {
		restore_thread(errand);
	}
	if (errand->has_begun && !errand->is_stuck)
		halt_write_code(errand->halt, errand->way_back, errand->covered,
				ARCH_WAY_BACK_ROOM);
	vec_free(&errand->vectors);
}
