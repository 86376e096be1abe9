/*
 * python: switches the tracing of CPython's own functions on and off.
 *
 * That needs the GIL. A program that has just started reaches TAP_PYTHON_RUNS with it. In one that
 * may sleep for ever, a short-lived thread of ours waits for it. The other taps keep our profile
 * function in every thread.
 */
#pragma once

#include "arch/runtime.h"

/* As tap_observe() and tap_target(), for the taps of Python. */
void python_observe(const struct arch_hook *hook, struct arch_registers *registers);
uint64_t python_tap_target(const struct arch_hook *hook);

/* For ORDER_PYTHON. False if no thread has been started. */
bool python_start_switching(void);

/* A session has begun or ended. These need no GIL, and the second is safe in signal handlers. */
void python_begin_session(void);
void python_stop(void);
