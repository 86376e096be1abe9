/* overhead: tells the budget which functions may move, and the user which have. */
#pragma once

#include "recorder/events/budget.h"

struct overhead {
	struct budget budget;
	uint64_t reviewed_at;
	bool is_due; /* the counters have been collected since */
	bool cannot_unpatch;
};

struct recorder;

void overhead_start(struct recorder *recorder);
void overhead_free(struct overhead *overhead);

/* After the user has named more functions. True if one is to be timed again, by a new plan. */
bool overhead_restore_named(struct recorder *recorder);

/* Adds the gaps. */
void overhead_tell(struct recorder *recorder);
