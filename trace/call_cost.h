/*
 * call_cost: the time that tracing adds to each call, and how to take it out of measured times.
 *
 * The recorder measures the cost and stores it in the facts below. Analysis takes it out, and never
 * so much that a time becomes negative.
 */
#pragma once

#include "trace/catalog.h"

#define CALL_COST_FACT "call_cost_ns"
#define INNER_COST_FACT "call_cost_inside_ns"
#define WAITED_FACT "waited_for_recorder_ns"

/* A recording with this fact lacks some traced calls, whose cost cannot be taken out. */
#define FILTERED_FACT "filtered"

/* Costs are counted in parts of a nanosecond. */
#define COST_BITS 6

/* Zero takes nothing out. */
struct call_cost {
	uint32_t inner; /* between the call's two clock reads */
	uint32_t outer; /* in its caller */
};

struct call_cost call_cost_from(double ns, double inner_ns);

/* Zero if the recording does not say. */
struct call_cost call_cost_of(const struct catalog *catalog);

static inline uint32_t call_cost_whole(struct call_cost cost)
{
	return cost.inner + cost.outer;
}

static inline double call_cost_ns(struct call_cost cost)
{
	return (double)call_cost_whole(cost) / (1 << COST_BITS);
}

/*
 * Returns how many ns to take out of `time` for the cost in `owed`. The clock ticks coarsely, so a
 * time may be shorter than that cost. Up to one call's cost then stays in `owed`.
 */
static inline uint64_t call_cost_take(struct call_cost cost, uint64_t *owed, uint64_t time)
{
	uint64_t taken = MIN(*owed >> COST_BITS, time);

	*owed = MIN(*owed - (taken << COST_BITS), call_cost_whole(cost));
	return taken;
}

/* Whether a figure is smaller than the error of the correction that took `removed` ns from it. */
bool call_cost_hides(uint64_t figure, uint64_t removed);

/*
 * Even an empty function seems to take most of the cost. So a limit that suits an ordinary machine
 * grows with the cost where that is high: under an emulator, or with a clock that is slow to read.
 */
uint64_t call_cost_stretch(uint64_t limit_ns, double cost_ns);
