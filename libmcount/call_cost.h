/*
 * call_cost: measures what tracing adds to a call, with calls through the real handlers.
 *
 * The cost changes with the CPU's speed and load, so it is measured again as events flow. The sums
 * go to the pool (struct cost_sums).
 */
#pragma once

#include "wire/pool.h"

/* Once events can flow. Without it, the rest does nothing. */
void call_cost_start(void);
void call_cost_stop(void);

/* With signals held, before any event is in the block. Leaves it empty. */
void call_cost_sample(struct block *block);

/* Around a change of blocks, whose time is part of the cost too. */
uint64_t call_cost_begin_switch(void);
void call_cost_end_switch(uint64_t start);
