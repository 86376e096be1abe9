#include "binary/process/halt.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>

#include "binary/process/cut_call.h"
#include "binary/process/filters.h"
#include "utils/clock.h"
#include "utils/file.h"

#define STOP_TIMEOUT_NS (2 * NS_PER_SECOND)
#define STRAGGLER_TIMEOUT_NS (10 * NS_PER_SECOND)
#define NAP_NS 200000

/* 0 if nothing has happened. */
static int poll_thread(const struct halt *halt, pid_t tid)
{
	const int any = WEXITED | WSTOPPED | WNOHANG | __WALL;
	siginfo_t info = {};

	if (waitid(P_PID, (id_t)tid, &info, any | WNOWAIT))
		return HALT_GONE;
	if (!info.si_pid)
		return 0;

	/* While its stop is not collected, a signal is delivered even if the tool dies. */
	if (info.si_code == CLD_TRAPPED ? info.si_status >= NSIG
					: !halt->is_child || tid != halt->pid)
		waitid(P_PID, (id_t)tid, &(siginfo_t){}, any);
	return info.si_code == CLD_TRAPPED ? info.si_status : HALT_GONE;
}

int halt_await(const struct halt *halt, pid_t tid, const struct halt_timeout *timeout)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + timeout->ns;
	bool took_signal = false;
	sigset_t child, before;
	int code;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, &before);
	while (!(code = poll_thread(halt, tid))) {
		if (clock_ns(CLOCK_MONOTONIC) > deadline) {
			code = HALT_TIMED_OUT;
			break;
		}
		if (sigtimedwait(&child, NULL, &(struct timespec){ 0, NAP_NS }) > 0) {
			took_signal = true;
		} else if (timeout->meanwhile) {
			timeout->meanwhile(timeout->context);
			deadline = MAX(deadline, clock_ns(CLOCK_MONOTONIC) + NAP_NS);
		} else if (tid == halt->pid && process_state(tid) == 'Z') {
			code = HALT_GONE; /* its end is reported last */
			break;
		}
	}
	if (took_signal) /* it may have been that of a child of ours */
		raise(SIGCHLD);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return code;
}

int halt_await_interrupt(const struct halt *halt, pid_t tid, uint64_t timeout_ns)
{
	int code;

	while ((code = halt_await(halt, tid, &(struct halt_timeout){ .ns = timeout_ns })) >= 0 &&
	       code >> 8 != PTRACE_EVENT_STOP) {
		/* Any stop cancels the request to stop, so it is made again. */
		ptrace(PTRACE_INTERRUPT, tid, 0, 0);
		ptrace(PTRACE_CONT, tid, 0, code & 0x80 ? 0 : code & 0x7f);
	}
	return code;
}

struct error *halt_explain_refusal(pid_t pid, pid_t tid, int failure)
{
	long tracer = process_status_number(tid, "TracerPid");
	auto_free char *scope = file_read_text(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope");

	if (tracer) {
		auto_free char *name = process_status((pid_t)tracer, "Name");

		return error_new("process %d is being debugged already, by process %ld (%s); "
				 "detach that first",
				 pid, tracer, name ?: "gone");
	}
	if ((failure == EPERM || failure == EACCES) && scope && *scope != '0')
		return error_new("no permission to attach to process %d: kernel.yama.ptrace_scope "
				 "is %c; run calltrail with sudo, or set that to 0",
				 pid, *scope);
	return error_new("cannot attach to process %d: %s; run calltrail as its user or with sudo, "
			 "and in a container with CAP_SYS_PTRACE",
			 pid, strerror(failure));
}

struct error *halt_check_permission(pid_t pid, pid_t tid)
{
	auto_close int memory = process_open_memory(tid);
	int failure = errno;

	if (memory >= 0 && !process_status_number(tid, "TracerPid"))
		return NULL;
	return halt_explain_refusal(pid, tid, failure);
}

static void hold_terminal_stops(int how)
{
	sigset_t stops;

	sigemptyset(&stops);
	sigaddset(&stops, SIGTSTP);
	sigaddset(&stops, SIGTTIN);
	sigaddset(&stops, SIGTTOU);
	sigprocmask(how, &stops, NULL);
}

static struct error *seize(struct halt *halt, pid_t tid)
{
	if (!halt->seized.count)
		hold_terminal_stops(SIG_BLOCK);
	if ((*map_insert(&halt->seized, (uint64_t)tid))++)
		return NULL;
	if (!ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD)) {
		vec_push(&halt->threads,
			 { .tid = tid, .has_filter = process_status_number(tid, "Seccomp") });
		return NULL;
	}

	int failure = errno;
	char state = process_state(tid);

	return failure == ESRCH || state == 'Z' || state == 'X'
		       ? NULL
		       : halt_explain_refusal(halt->pid, tid, failure);
}

static void settle(struct halt *halt, struct halted_thread *thread, uint64_t timeout_ns)
{
	int code = halt_await_interrupt(halt, thread->tid, timeout_ns);

	thread->has_stopped = code >= 0 && halted_load(thread->tid, &thread->actual);
	thread->has_gone = code != HALT_TIMED_OUT && !thread->has_stopped;
	if (!thread->has_stopped)
		return;
	if (!filters_read(thread->tid, &thread->forbidden) && thread->has_filter)
		thread->forbidden = halt->forbidden_if_unread;
	cut_call_find(halt, thread);
	cut_call_arrange(halt, thread);
}

/* Stops those from `first` on, and forgets the ones that have gone. */
static struct error *stop_seized(struct halt *halt, size_t first)
{
	pid_t straggler = 0;
	size_t kept = first;

	for (size_t i = first; i < halt->threads.count; i++)
		cut_call_look(&halt->threads.items[i]);
	for (size_t i = first; i < halt->threads.count; i++)
		ptrace(PTRACE_INTERRUPT, halt->threads.items[i].tid, 0, 0);
	for (size_t i = first; i < halt->threads.count; i++) {
		struct halted_thread *thread = &halt->threads.items[i];

		settle(halt, thread, straggler ? 0 : STOP_TIMEOUT_NS);
		if (!thread->has_stopped && !thread->has_gone)
			straggler = thread->tid;
		if (!thread->has_gone)
			halt->threads.items[kept++] = *thread;
	}
	halt->threads.count = kept;
	if (straggler)
		return error_new("thread %d does not stop: it waits in the kernel, as for a disk; "
				 "try again later",
				 straggler);
	return NULL;
}

struct error *halt_thread(struct halt *halt, pid_t tid)
{
	size_t first = halt->threads.count;

	return seize(halt, tid) ?: stop_seized(halt, first);
}

void halt_adopt(struct halt *halt, pid_t tid)
{
	struct halted_thread thread = { tid, .has_filter = process_status_number(tid, "Seccomp") };

	hold_terminal_stops(SIG_BLOCK);
	*map_insert(&halt->seized, (uint64_t)tid) = 1;
	ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	ptrace(PTRACE_CONT, tid, 0, 0);
	settle(halt, &thread, STOP_TIMEOUT_NS);
	if (!thread.has_gone)
		vec_push(&halt->threads, thread);
}

struct error *halt_all(struct halt *halt)
{
	struct error *err = NULL;

	for (size_t known = SIZE_MAX; !err && known != halt->seized.count;) {
		auto_vec struct ids tids = {};
		size_t first = halt->threads.count;

		known = halt->seized.count;
		process_list_threads(halt->pid, &tids);
		for (size_t i = 0; !err && i < tids.count; i++)
			err = seize(halt, tids.items[i]);

		/* Only a stopped thread can be let go. */
		struct error *later = stop_seized(halt, first);

		error_free(err ? later : NULL);
		err = err ?: later;
	}
	return err;
}

void halt_release(struct halt *halt)
{
	vec_for_each(thread, &halt->threads)
		if (thread->has_stopped && thread->cut.is_set)
			cut_call_arrange(halt, thread);
	cut_call_tidy(halt);
	vec_for_each(thread, &halt->threads)
		if (thread->has_stopped && ptrace(PTRACE_DETACH, thread->tid, 0, 0))
			thread->has_stopped = false;
	vec_for_each(thread, &halt->threads) {
		if (!thread->has_stopped && !thread->has_gone) {
			settle(halt, thread, STRAGGLER_TIMEOUT_NS);
			ptrace(PTRACE_DETACH, thread->tid, 0, 0);
		}
	}
	if (halt->seized.count)
		hold_terminal_stops(SIG_UNBLOCK);
	vec_free(&halt->covered);
	vec_free(&halt->threads);
	map_free(&halt->seized);
}
