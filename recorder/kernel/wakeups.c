#include "recorder/kernel/wakeups.h"

#include <fcntl.h>

#include "recorder/kernel/tracepoint.h"
#include "trace/event.h"
#include "trace/sync_event.h"
#include "utils/clock.h"
#include "utils/file.h"

/* Bits of the field common_flags. */
#define IN_HARD_INTERRUPT 0x08
#define IN_SOFT_INTERRUPT 0x10

/* A thread may be woken just before it has left its CPU, and one waking may be reported twice. */
#define SAME_WAKING_NS (20 * NS_PER_US)
#define MOST_NAMES 4096

struct sleeper {
	uint64_t slept_at, woken_at; /* or 0 */
	uint32_t waker;
	enum wake_context context;
};

struct wakeups {
	struct tracepoint *layout;
	struct tracepoint_field target, waker, flags;
	struct map sleepers; /* each traced thread, by tid */
	struct map names;    /* of wakers, by tid */
	bool has_foreign_ids;
};

struct error *wakeups_open(struct tracefs *tracefs, struct perf_events *perf, struct wakeups **out)
{
	auto_free char *format =
		file_read_text(tracefs_fd(tracefs), "events/sched/sched_waking/format");
	struct tracepoint *layout = format ? tracepoint_parse(format) : NULL;
	struct error *err = layout ? perf_events_add_tracepoint(perf, tracepoint_id(layout))
				   : error_new("sched:sched_waking cannot be read in tracefs");

	if (err) {
		tracepoint_free(layout);
		return err;
	}
	*out = xmalloc(sizeof(**out));
	**out = (struct wakeups){ layout, tracepoint_find_field(layout, "pid"),
				  tracepoint_find_field(layout, "common_pid"),
				  .flags = tracepoint_find_field(layout, "common_flags") };
	return NULL;
}

static void free_values(struct map *map)
{
	map_for_each(entry, map)
		free((void *)entry->value);
	map_free(map);
}

void wakeups_close(struct wakeups *wakeups)
{
	if (!wakeups)
		return;
	tracepoint_free(wakeups->layout);
	free_values(&wakeups->sleepers);
	free_values(&wakeups->names);
	free(wakeups);
}

static bool is_waking(const struct wakeups *wakeups, const struct perf_record *record)
{
	return record->kind == PERF_TRACEPOINT &&
	       tracepoint_id_in(record->data) == tracepoint_id(wakeups->layout);
}

bool wakeups_have_foreign_ids(const struct wakeups *wakeups)
{
	return wakeups->has_foreign_ids;
}

static const char *name_of(struct wakeups *wakeups, uint32_t tid)
{
	if (wakeups->names.count == MOST_NAMES)
		free_values(&wakeups->names);

	uint64_t *name = map_insert(&wakeups->names, tid);

	if (!*name) {
		auto_free char *path = xasprintf("/proc/%u/comm", tid);
		auto_free char *text = file_read_text(AT_FDCWD, path);

		*name = (uint64_t)xstrndup(text ?: "", strcspn(text ?: "", "\n"));
	}
	return (const char *)*name;
}

static const char *take_waking(struct wakeups *wakeups, const struct perf_record *record,
			       struct bytes *payload)
{
	uint64_t target = tracepoint_read_field(wakeups->target, record->data);
	uint64_t flags = tracepoint_read_field(wakeups->flags, record->data);
	const uint64_t *found = map_find(&wakeups->sleepers, target);

	wakeups->has_foreign_ids |=
		tracepoint_read_field(wakeups->waker, record->data) != record->tid;
	if (!found || wakeups->has_foreign_ids)
		return NULL;

	struct sleeper *sleeper = (struct sleeper *)*found;

	if (sleeper->waker == record->tid && record->time - sleeper->woken_at < SAME_WAKING_NS)
		return NULL;
	sleeper->woken_at = record->time;
	sleeper->waker = record->tid;
	sleeper->context = flags & IN_HARD_INTERRUPT   ? WAKE_IN_INTERRUPT
			   : flags & IN_SOFT_INTERRUPT ? WAKE_IN_SOFT_INTERRUPT
						       : WAKE_BY_THREAD;
	if (sleeper->context == WAKE_IN_INTERRUPT || !map_find(&wakeups->sleepers, record->tid))
		return NULL;
	sync_event_make(payload, &(struct value){ VALUE_DECIMAL, .bits = target, .name = "tid" },
			(uint64_t[SYNC_NUMBERS]){});
	return EVENT_NAME_WAKING;
}

static const char *take_switch_in(struct wakeups *wakeups, struct sleeper *sleeper, uint64_t time,
				  struct bytes *payload)
{
	struct sleeper was = *sleeper;

	*sleeper = (struct sleeper){};
	if (!was.slept_at || wakeups->has_foreign_ids)
		return NULL;
	if (was.woken_at + SAME_WAKING_NS < was.slept_at)
		was = (struct sleeper){ was.slept_at, time, .context = WAKE_UNSEEN };

	const char *name = was.context >= WAKE_IN_INTERRUPT ? "" : name_of(wakeups, was.waker);

	sync_event_make(
		payload,
		&(struct value){ VALUE_STRING, .name = "by", .data = name,
				 .data_size = strlen(name) },
		(uint64_t[]){ was.waker, was.context, time - was.slept_at, time - was.woken_at });
	return EVENT_NAME_WOKEN;
}

const char *wakeups_follow(struct wakeups *wakeups, const struct perf_record *record,
			   struct bytes *payload)
{
	if (is_waking(wakeups, record))
		return take_waking(wakeups, record, payload);
	if (record->kind < PERF_SWITCH_IN || record->kind > PERF_EXEC)
		return NULL;

	uint64_t *place = map_insert(&wakeups->sleepers, record->tid);
	struct sleeper *sleeper = (struct sleeper *)*place ?: xcalloc(1, sizeof(*sleeper));

	*place = (uint64_t)sleeper;
	if (record->kind == PERF_SWITCH_IN)
		return take_switch_in(wakeups, sleeper, record->time, payload);
	if (record->kind == PERF_SWITCH_OUT)
		sleeper->slept_at = record->time;
	if (record->kind == PERF_EXIT) {
		map_remove(&wakeups->sleepers, record->tid);
		free(sleeper);
	}
	return NULL;
}
