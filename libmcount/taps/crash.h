/*
 * crash: notes where the program was when a fault or abort() killed it.
 *
 * A handler stands in for the default action of those signals, and for nothing else. It notes the
 * stack, and then lets the same signal kill the process with the same registers. The taps keep it
 * from the program: sigaction() reports the default, and the handler is taken away while the
 * program reads its own status in /proc. So there is a handler only while sigaction() is tapped.
 *
 * The first thread also gets a stack for that handler, so that an overflow is noted. It goes as
 * soon as the program asks for an alternate stack, or installs a handler that would run on one.
 */
#pragma once

#include "arch/runtime.h"

/* Once the taps are in place, or are about to be. Later calls do nothing. */
void crash_watch(bool adds_stack);

/* Puts the default actions back, before the taps go. */
void crash_stop_watching(void);

/* Before a seccomp filter forbids these uses (wire/sandbox.h). */
void crash_see_filter(uint64_t forbidden);

/* Before syscall() makes this call. */
void crash_see_system_call(uint64_t number);

/* At the entry of a function with one of the taps from TAP_SIGACTION to TAP_OPEN_AT. */
void crash_observe(const struct arch_hook *hook, struct arch_registers *registers);

/* Runs as sigaction(). `untyped` is libc's struct sigaction. */
int crash_set_action(int number, const void *untyped, void *previous, const struct arch_hook *hook);
