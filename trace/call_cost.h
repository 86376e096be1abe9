/* call_cost: what tracing adds to each call, and what that makes of a limit on a call's time. */
#pragma once

#include "trace/catalog.h"

#define CALL_COST_FACT "call_cost_ns"
#define WAITED_FACT "waited_for_recorder_ns"

/* In ns; 0 if the recording does not say. */
double call_cost_of(const struct catalog *catalog);

/*
 * Even an empty function seems to take most of the cost. So a limit that suits an ordinary machine
 * grows with the cost where that is high: under an emulator, or with a clock that is slow to read.
 */
uint64_t call_cost_stretch(uint64_t limit_ns, double cost_ns);
