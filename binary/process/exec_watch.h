/*
 * exec_watch: stops a thread of another process just after its next exec.
 *
 * Its signals are passed on meanwhile. If the tool dies, the kernel lets the thread go.
 */
#pragma once

#include "binary/process/halt.h"

struct exec_watch {
	struct halt halt;
	pid_t tid;
};

/* The thread runs on, but only as far as its next system call. */
struct error *exec_watch_begin(struct exec_watch *watch, pid_t pid, pid_t tid);

/*
 * True if the exec has happened: the process is then stopped, for halt_adopt(). False if it has
 * failed or has not come soon, and the thread has then been let go.
 */
bool exec_watch_await(struct exec_watch *watch, const struct halt_timeout *timeout);
