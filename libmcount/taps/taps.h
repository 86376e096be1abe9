/*
 * taps: what libmcount does when the program forks, execs, jumps, loads a library or unwinds.
 *
 * The functions that do those are patched, not interposed. So calls from within libc are seen too,
 * and a static copy of the unwinder, and no symbol resolves differently than it would untraced.
 */
#pragma once

#include "arch/runtime.h"

/* Runs at the entry of a hook with a tap. It may change the arguments for the replacement. */
void tap_observe(const struct arch_hook *hook, struct arch_registers *registers);

/* The code that runs as the hook's function. */
uint64_t tap_target(const struct arch_hook *hook);

/* For a system call that is about to be made, with its first three arguments. It may change them.
 */
void tap_observe_system_call(uint64_t number, uint64_t *const arguments[]);
