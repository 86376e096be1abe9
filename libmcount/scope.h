/*
 * scope: follows -F, -N and -D inside the program, so that stubs can skip the calls that they hide.
 *
 * The recorder's filter still decides what is shown. This only spares it calls that it is sure to
 * drop: those within HIDDEN_RANGE below a recorded call none of whose callees is shown. Whenever
 * there is doubt, nothing is hidden. A program that switches stacks ends all hiding.
 *
 * The pool's `hide_key` is part of every test, so the recorder can end the hiding at once, and no
 * thread's state counts in a later recording. All of this is safe in signal handlers.
 */
#pragma once

#include "arch/runtime.h"
#include "wire/welcome.h"

void scope_start(const struct welcome *welcome);

/* For a call with SCOPE_FOLLOWED that is about to be recorded. Repeating it changes nothing. */
void scope_enter(uint64_t sp, const struct plan_patch *patch, uint32_t call_word);

/* The calls at `sp` and below have returned, or were left. */
void scope_leave(uint64_t sp);

/* Whether a stub with STUB_HIDES would skip a call there. */
bool scope_hides(uint64_t sp);

/* The return of the calls at `sp` will not be seen. */
void scope_lose_return(uint64_t sp);

/* For every process of the recording. */
void scope_give_up(void);
