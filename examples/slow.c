// Answers questions about primes, and is slow in spite of its cache. doc/tutorial.md finds out why.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	QUESTIONS = 1000,
	CACHE_SIZE = 100,
};

struct entry {
	int limit;
	int primes;
};

static struct entry cache[CACHE_SIZE];

/* How many primes lie below `limit`, by the sieve of Eratosthenes. */
static int count_primes(int limit)
{
	bool *is_multiple = calloc((size_t)limit, sizeof(*is_multiple));
	int primes = 0;

	if (!is_multiple)
		abort();
	for (int number = 2; number < limit; number++) {
		if (is_multiple[number])
			continue;
		primes++;
		for (int multiple = 2 * number; multiple < limit; multiple += number)
			is_multiple[multiple] = true;
	}
	free(is_multiple);
	return primes;
}

static int cache_index(int limit)
{
	return limit % CACHE_SIZE;
}

static int answer(int limit)
{
	struct entry *entry = &cache[cache_index(limit)];

	if (entry->limit != limit)
		*entry = (struct entry){ limit, count_primes(limit) };
	return entry->primes;
}

/* The same ten limits come up again and again. */
int main(void)
{
	long sum = 0;

	for (int question = 0; question < QUESTIONS; question++)
		sum += answer((question % 10 + 1) * 50000);
	printf("the answers add up to %ld\n", sum);
	return 0;
}
