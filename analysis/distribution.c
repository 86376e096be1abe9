#include "analysis/distribution.h"

#include "utils/sort.h"

#define BUCKET_BITS 6
#define BUCKETS_IN_OCTAVE (1U << BUCKET_BITS)

static unsigned octave_of(uint64_t value)
{
	return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* In the low octaves a bucket holds one value. */
static unsigned width_bits(unsigned octave)
{
	return octave > BUCKET_BITS + 1 ? octave - BUCKET_BITS - 1 : 0;
}

static uint64_t octave_start(unsigned octave)
{
	return octave ? 1ULL << (octave - 1) : 0;
}

static uint64_t *buckets_of(struct distribution *distribution, unsigned octave)
{
	if (unlikely(!distribution->buckets[octave]))
		distribution->buckets[octave] = xcalloc(BUCKETS_IN_OCTAVE, sizeof(uint64_t));
	return distribution->buckets[octave];
}

static void count_in_bucket(struct distribution *distribution, uint64_t value)
{
	unsigned octave = octave_of(value);

	buckets_of(distribution, octave)[(value - octave_start(octave)) >> width_bits(octave)]++;
}

static void start_buckets(struct distribution *distribution)
{
	if (distribution->buckets)
		return;
	distribution->buckets = xcalloc(DISTRIBUTION_OCTAVES, sizeof(uint64_t *));
	vec_for_each(value, &distribution->values)
		count_in_bucket(distribution, *value);
	vec_free(&distribution->values);
}

void distribution_add(struct distribution *distribution, uint64_t value)
{
	if (distribution->count++ == DISTRIBUTION_EXACT_COUNT)
		start_buckets(distribution);
	if (distribution->buckets)
		count_in_bucket(distribution, value);
	else
		vec_push(&distribution->values, value);
}

void distribution_merge(struct distribution *into, const struct distribution *from)
{
	vec_for_each(value, &from->values)
		distribution_add(into, *value);
	if (!from->buckets)
		return;
	start_buckets(into);
	into->count += from->count;
	for (unsigned octave = 0; octave < DISTRIBUTION_OCTAVES; octave++) {
		for (unsigned i = 0; from->buckets[octave] && i < BUCKETS_IN_OCTAVE; i++)
			buckets_of(into, octave)[i] += from->buckets[octave][i];
	}
}

void distribution_free(struct distribution *distribution)
{
	for (unsigned octave = 0; distribution->buckets && octave < DISTRIBUTION_OCTAVES; octave++)
		free(distribution->buckets[octave]);
	free(distribution->buckets);
	free(distribution->values.items);
	*distribution = (struct distribution){};
}

static uint64_t value_of_rank(const struct distribution *distribution, uint64_t rank)
{
	uint64_t seen = 0;

	for (unsigned octave = 0; octave < DISTRIBUTION_OCTAVES; octave++) {
		uint64_t width = 1ULL << width_bits(octave);

		for (unsigned i = 0; distribution->buckets[octave] && i < BUCKETS_IN_OCTAVE; i++) {
			seen += distribution->buckets[octave][i];
			if (seen >= rank)
				return octave_start(octave) + i * width + width / 2;
		}
	}
	return 0;
}

uint64_t distribution_percentile(struct distribution *distribution, unsigned percent)
{
	return distribution_permille(distribution, 10 * percent);
}

uint64_t distribution_permille(struct distribution *distribution, unsigned permille)
{
	uint64_t rank = MAX((distribution->count * permille + 999) / 1000, 1);

	if (distribution->buckets)
		return value_of_rank(distribution, rank);
	if (!distribution->count)
		return 0;
	sort_by_leading_key(distribution->values.items, distribution->count, sizeof(uint64_t));
	return distribution->values.items[rank - 1];
}

uint64_t distribution_sum_from(const struct distribution *distribution, uint64_t least,
			       uint64_t *count)
{
	uint64_t sum = 0;

	*count = 0;
	vec_for_each(value, &distribution->values) {
		*count += *value >= least;
		sum += *value >= least ? *value : 0;
	}
	for (unsigned octave = 0; distribution->buckets && octave < DISTRIBUTION_OCTAVES;
	     octave++) {
		uint64_t width = 1ULL << width_bits(octave);

		for (unsigned i = 0; distribution->buckets[octave] && i < BUCKETS_IN_OCTAVE; i++) {
			uint64_t middle = octave_start(octave) + i * width + width / 2;
			uint64_t taken = middle >= least ? distribution->buckets[octave][i] : 0;

			*count += taken;
			sum += taken * middle;
		}
	}
	return sum;
}

void distribution_count_octaves(const struct distribution *distribution,
				uint64_t counts[DISTRIBUTION_OCTAVES])
{
	memset(counts, 0, DISTRIBUTION_OCTAVES * sizeof(uint64_t));
	vec_for_each(value, &distribution->values)
		counts[octave_of(*value)]++;
	for (unsigned octave = 0; distribution->buckets && octave < DISTRIBUTION_OCTAVES;
	     octave++) {
		for (unsigned i = 0; distribution->buckets[octave] && i < BUCKETS_IN_OCTAVE; i++)
			counts[octave] += distribution->buckets[octave][i];
	}
}
