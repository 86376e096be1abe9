/*
 * halt: stops threads of another process through ptrace, and lets them go again.
 *
 * No signal is sent or lost, and a system call that was blocked goes on. If the tool dies, the
 * kernel lets the threads go. Ctrl-Z waits until they run again.
 */
#pragma once

#include "binary/process/halted_thread.h"

/* Finds what would stand in the way, without stopping anything. `tid` is any live thread. */
struct error *halt_check_permission(pid_t pid, pid_t tid);

/* Adds one thread, unless it has gone. */
struct error *halt_thread(struct halt *halt, pid_t tid);
struct error *halt_all(struct halt *halt);

/* Adds a thread that has been seized already, and that may be in a stop of any kind. */
void halt_adopt(struct halt *halt, pid_t tid);

/* For an errno of PTRACE_SEIZE. */
struct error *halt_explain_refusal(pid_t pid, pid_t tid, int failure);

/* Also frees what the halt holds, which may then be used again. */
void halt_release(struct halt *halt);

#define HALT_GONE (-1)
#define HALT_TIMED_OUT (-2)

struct halt_timeout {
	uint64_t ns;
	void (*meanwhile)(void *context); /* or NULL */
	void *context;
};

/* Waits for the thread's next stop, and returns its code as in waitid()'s si_status. */
int halt_await(const struct halt *halt, pid_t tid, const struct halt_timeout *timeout);

/* For a thread that has been told to stop: passes signals on until it does. */
int halt_await_interrupt(const struct halt *halt, pid_t tid, uint64_t timeout_ns);
