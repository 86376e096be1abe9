/*
 * unwinding: makes the program's unwinder see the stack as it would be untraced.
 *
 * Each function here runs in place of the one that it is named after, with the hook of that one as
 * an extra argument.
 */
#pragma once

#include "arch/runtime.h"

typedef int unwind_visitor(void *context, void *argument);

/* Hides slots and stubs. */
int unwinding_backtrace(unwind_visitor *visit, void *argument, const struct arch_hook *hook);

/* A slot's frame address is a few bytes off, which only the unwinder itself may see. */
uint64_t unwinding_get_cfa(void *context, const struct arch_hook *hook);

/* These describe stubs and moved code, where a signal may stop a thread. */
const void *unwinding_find_fde(uint64_t pc, uint64_t bases[3], const struct arch_hook *hook);
int unwinding_find_object(uint64_t pc, uint64_t result[5], const struct arch_hook *hook);

typedef int module_visitor(struct dl_phdr_info *module, size_t size, void *argument);

/*
 * Adds libmcount to the modules, where the recorder has mapped it, and a stub if an unwinder is
 * looking for one. The two above cover libmcount too.
 */
int unwinding_list_modules(module_visitor *visit, void *argument, const struct arch_hook *hook);
