/*
 * interruptions: keeps Go's runtime from meeting a pc that patching has changed the meaning of.
 *
 * Its handler of signals looks the pc up, to turn a fault into a panic, to profile and to print
 * stacks. And a goroutine that was pre-empted before an attach may go on at any instruction.
 */
#pragma once

#include <signal.h>

#include "libmcount/module.h"

/* Runs in place of runtime.sigtramp(), to which `hook` leads. */
void go_handle_signal(int number, siginfo_t *info, ucontext_t *context,
		      const struct arch_hook *hook);

/* The runtime replaces the handlers of these signals, so `report` is called in place of its own. */
void go_keep_signals(uint64_t signals, void (*report)(int number));

/* At the return of runtime.asyncPreempt2(). */
void go_resume_in_copy(const struct process_module *module, struct arch_registers *registers);
