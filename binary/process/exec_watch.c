#include "binary/process/exec_watch.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>

#define SYSTEM_CALL_STOP (SIGTRAP | 0x80)
#define MOST_STOPS 512

struct error *exec_watch_begin(struct exec_watch *watch, pid_t pid, pid_t tid)
{
	*watch = (struct exec_watch){
		{ pid, process_status_number(pid, "PPid") == getpid(), .memory = -1 }, tid
	};
	if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC))
		return halt_explain_refusal(pid, tid, errno);
	ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	return NULL;
}

/* A thread that calls exec takes the id of the process's first. */
static int await_stop(struct exec_watch *watch, const struct halt_timeout *timeout)
{
	int code = halt_await(&watch->halt, watch->tid, timeout);

	if (code != HALT_GONE || watch->tid == watch->halt.pid ||
	    process_status_number(watch->halt.pid, "TracerPid") != getpid())
		return code;
	watch->tid = watch->halt.pid;
	return halt_await(&watch->halt, watch->tid, timeout);
}

static bool is_in_exec(pid_t tid)
{
	struct arch_thread thread;

	return halted_load(tid, &thread) && (arch_thread_call_number(&thread) == SYS_execve ||
					     arch_thread_call_number(&thread) == SYS_execveat);
}

bool exec_watch_await(struct exec_watch *watch, const struct halt_timeout *timeout)
{
	int code = 0, exec_stops = 0;

	for (int stops = 0; stops < MOST_STOPS; stops++) {
		code = await_stop(watch, timeout);
		if (code >> 8 == PTRACE_EVENT_EXEC)
			return true;

		bool is_job_stop = code >> 8 == PTRACE_EVENT_STOP && (code & 0xff) != SIGTRAP;

		/* A failed exec stops once on its way in, and once on its way out. */
		exec_stops += code == SYSTEM_CALL_STOP && is_in_exec(watch->tid);
		if (code < 0 || is_job_stop || exec_stops == 2)
			break;
		ptrace(PTRACE_SYSCALL, watch->tid, 0, code < NSIG ? code : 0);
	}
	if (code != HALT_GONE) {
		halt_adopt(&watch->halt, watch->tid);
		halt_release(&watch->halt);
	}
	return false;
}
