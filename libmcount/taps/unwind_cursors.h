/*
 * unwind_cursors: makes unw_step() see the stack as it would be untraced. There are two libraries
 * called libunwind, that of nongnu.org and LLVM's, and both throw exceptions by that function.
 *
 * The first cannot be left to the slots' unwind entry: it takes the CFA for the stack pointer, and
 * writes a landing pad's address to where it found the return address. Neither finds an entry for
 * stubs and moved code.
 */
#pragma once

#include "arch/runtime.h"

/* The thread begins to search for an exception's handler, or has found it. */
void unwind_cursors_note_throw(bool is_searching);

int unwind_cursors_step_gnu(void *gnu_cursor, const struct arch_hook *hook);
int unwind_cursors_step_llvm(void *cursor, const struct arch_hook *hook);
