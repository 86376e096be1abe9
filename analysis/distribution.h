/*
 * distribution: how a set of durations is spread, in bounded memory. Zero is empty.
 *
 * It is exact up to DISTRIBUTION_EXACT_COUNT values. Beyond that it keeps counts in buckets whose
 * middle is within 0.8% of any value in them.
 */
#pragma once

#include "utils/vec.h"

#define DISTRIBUTION_EXACT_COUNT 1024

/* Octave 0 holds the value 0, and octave N the values from 2^(N-1) up to 2^N. */
#define DISTRIBUTION_OCTAVES 65

struct distribution {
	uint64_t count;
	VEC(uint64_t) values;
	uint64_t **buckets; /* by octave, once there are too many values */
};

void distribution_add(struct distribution *distribution, uint64_t value);
void distribution_merge(struct distribution *into, const struct distribution *from);
void distribution_free(struct distribution *distribution);

/* The least value that `percent` in a hundred do not exceed, or 0 if there is none. */
uint64_t distribution_percentile(struct distribution *distribution, unsigned percent);
uint64_t distribution_permille(struct distribution *distribution, unsigned permille);

/* How many values are `least` or more, and their sum. */
uint64_t distribution_sum_from(const struct distribution *distribution, uint64_t least,
			       uint64_t *count);

/* These counts are always exact. */
void distribution_count_octaves(const struct distribution *distribution,
				uint64_t counts[DISTRIBUTION_OCTAVES]);
