#include "trace/filter.h"

#include "trace/gate.h"
#include "trace/sieve.h"

struct filter {
	struct sieve *sieve; /* or NULL */
	struct gate *gate;
};

struct filter *filter_new(const struct filter_rules *rules, struct filter_switches *switches,
			  record_sink *sink, void *context)
{
	struct filter *filter = xcalloc(1, sizeof(*filter));

	filter->gate = gate_new(rules, switches, sink, context);
	if (sieve_is_needed(rules))
		filter->sieve = sieve_new(rules, gate_take, filter->gate);
	return filter;
}

void filter_free(struct filter *filter)
{
	if (!filter)
		return;
	sieve_free(filter->sieve);
	gate_free(filter->gate);
	free(filter);
}

void filter_feed(struct filter *filter, const struct record *records, size_t count)
{
	if (filter->sieve) {
		sieve_feed(filter->sieve, records, count);
		return;
	}
	for (size_t i = 0; i < count; i++)
		gate_take(filter->gate, &records[i]);
}

uint64_t filter_leeway(const struct filter *filter)
{
	if (filter->sieve)
		return sieve_leeway(filter->sieve);
	return gate_is_shut(filter->gate) ? UINT64_MAX : 0;
}

void filter_flush(struct filter *filter)
{
	if (filter->sieve)
		sieve_flush(filter->sieve);
}

size_t filter_open_count(const struct filter *filter)
{
	return filter->sieve ? sieve_open_count(filter->sieve) : gate_open_count(filter->gate);
}

uint32_t filter_open_function(const struct filter *filter, size_t index)
{
	return filter->sieve ? sieve_open_function(filter->sieve, index)
			     : gate_open_function(filter->gate, index);
}
