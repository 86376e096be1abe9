#include "trace/filter/filter_switches.h"

#include "utils/sort.h"

/* A thread that lags by more than half as many switches sees the state that those left. */
#define REMEMBERED_SWITCHES 65536

struct change {
	uint64_t time;
	bool on;
};

struct filter_switches {
	VEC(struct change) changes; /* in time order */
	bool starts_on;
	uint64_t finish_time;
};

struct filter_switches *filter_switches_new(const struct filter_rules *rules)
{
	struct filter_switches *switches = xcalloc(1, sizeof(*switches));

	switches->starts_on = !filter_rules_table(rules)->starts_off;
	switches->finish_time = UINT64_MAX;
	return switches;
}

void filter_switches_free(struct filter_switches *switches)
{
	if (switches)
		vec_free(&switches->changes);
	free(switches);
}

static size_t changes_up_to(const struct filter_switches *switches, uint64_t time)
{
	size_t count = switches->changes.count;

	if (!count || vec_last(&switches->changes).time <= time)
		return count;
	return sort_count_up_to(switches->changes.items, count, sizeof(struct change), time);
}

static void forget_older_half(struct filter_switches *switches)
{
	struct change *changes = switches->changes.items;
	size_t half = switches->changes.count / 2;

	switches->starts_on = changes[half - 1].on;
	switches->changes.count -= half;
	memmove(changes, changes + half, switches->changes.count * sizeof(*changes));
}

void filter_switch(struct filter_switches *switches, bool on, uint64_t time)
{
	if (switches->changes.count == REMEMBERED_SWITCHES)
		forget_older_half(switches);

	size_t place = changes_up_to(switches, time);
	size_t later = switches->changes.count - place;

	vec_resize(&switches->changes, switches->changes.count + 1);

	struct change *change = &switches->changes.items[place];

	memmove(change + 1, change, later * sizeof(*change));
	*change = (struct change){ time, on };
}

void filter_finish(struct filter_switches *switches, uint64_t time)
{
	switches->finish_time = MIN(switches->finish_time, time);
}

bool filter_is_finished(const struct filter_switches *switches)
{
	return switches->finish_time != UINT64_MAX;
}

bool filter_is_on_at(const struct filter_switches *switches, uint64_t time)
{
	size_t count = changes_up_to(switches, time);

	return count ? switches->changes.items[count - 1].on : switches->starts_on;
}

bool filter_is_finished_at(const struct filter_switches *switches, uint64_t time)
{
	return time > switches->finish_time;
}
