#include "trace/filter/filter.h"

#include "trace/filter/duration_filter.h"
#include "trace/filter/scope_filter.h"

struct filter {
	struct duration_filter *by_duration; /* or NULL */
	struct scope_filter *by_scope;
};

struct filter *filter_new(const struct filter_rules *rules, struct filter_switches *switches,
			  record_sink *sink, void *context)
{
	struct filter *filter = xcalloc(1, sizeof(*filter));

	filter->by_scope = scope_filter_new(rules, switches, sink, context);
	if (duration_filter_is_needed(rules))
		filter->by_duration =
			duration_filter_new(rules, scope_filter_take, filter->by_scope);
	return filter;
}

void filter_free(struct filter *filter)
{
	if (!filter)
		return;
	duration_filter_free(filter->by_duration);
	scope_filter_free(filter->by_scope);
	free(filter);
}

void filter_take(struct filter *filter, const struct record *records, size_t count)
{
	if (filter->by_duration) {
		duration_filter_take(filter->by_duration, records, count);
		return;
	}
	for (size_t i = 0; i < count; i++)
		scope_filter_take(filter->by_scope, &records[i]);
}

uint64_t filter_droppable_ns(const struct filter *filter)
{
	if (filter->by_duration)
		return duration_filter_droppable_ns(filter->by_duration);
	return scope_filter_hides_callees(filter->by_scope) ? UINT64_MAX : 0;
}

void filter_flush(struct filter *filter)
{
	if (filter->by_duration)
		duration_filter_flush(filter->by_duration);
}
