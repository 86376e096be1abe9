/*
 * rounds: reads every thread up to the present, once.
 *
 * Workers first take what each thread's own nesting and output can handle alone. The recorder's
 * thread waits for them, and then takes the rest. So nothing else runs beside the workers.
 */
#pragma once

#include "recorder/events/tracees.h"

/* Moves `tracees->now` on. Returns how many cells it read. */
size_t drain_all(struct tracees *tracees);

/*
 * Before one of its threads ends: reads all that a Go program's threads have written, in order.
 * With `can_wait`, it is false and reads nothing until the pool's news have been taken.
 */
bool drain_goroutines_of(struct traced_process *process, bool can_wait);
