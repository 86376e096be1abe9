/*
 * sleep_time: since when a thread has slept, from the scheduler's statistics.
 *
 * The kernel does not show what is left of a timeout, but it does show when a thread last ran.
 */
#pragma once

#include <sys/types.h>

#include "utils/base.h"

/* On CLOCK_MONOTONIC, and never too early; or 0. Also gives sleep_time_switches(). */
uint64_t sleep_time_start(pid_t tid, uint64_t *switches);

/* How often it has gone to sleep. */
uint64_t sleep_time_switches(pid_t tid);
