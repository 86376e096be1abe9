#include "recorder/sinks/ring_sink.h"

#include <stdatomic.h>

#include "recorder/sinks/directory.h"
#include "utils/log.h"
#include "utils/thread.h"

#define DEFAULT_MOST_SNAPSHOTS 10

struct snapshot {
	struct ring_cut *cut;
	struct store_writer *store;
	snapshot_ending *ending;
	void *context;
	pthread_t thread;
	bool has_thread;
	atomic_bool is_written;
};

struct error *ring_sink_start(struct ring_sink *sink, uint64_t size, const char *directory,
			      unsigned most_triggered)
{
	struct store_writer *store;
	struct ring *ring;
	struct error *err = ring_new(size, &ring, &store);

	if (err)
		return err;
	*sink = (struct ring_sink){ .directory = directory,
				    .most_triggered = most_triggered ?: DEFAULT_MOST_SNAPSHOTS };
	store_sink_start(&sink->stored, store, ring);
	return NULL;
}

static void *write_snapshot(void *context)
{
	struct snapshot *snapshot = context;

	snapshot->ending(snapshot->context, ring_cut_write(snapshot->cut, snapshot->store));
	snapshot->is_written = true;
	return NULL;
}

static struct ring_cut *cut_ring(struct ring_sink *sink, uint64_t now)
{
	vec_for_each(task, &sink->stored.tasks)
		task_writer_flush(&(*task)->writer);

	struct ring_cut *cut = ring_cut_new(sink->stored.ring, now);

	vec_for_each(task, &sink->stored.tasks)
		ring_cut_add_stack(cut, &(*task)->writer);
	return cut;
}

void ring_sink_take_snapshot(struct ring_sink *sink, uint64_t now, struct store_writer *store,
			     snapshot_ending *ending, void *context)
{
	struct snapshot *snapshot = xmalloc(sizeof(*snapshot));

	*snapshot = (struct snapshot){ cut_ring(sink, now), store, ending, .context = context };
	vec_push(&sink->snapshots, snapshot);
	snapshot->has_thread = thread_start(&snapshot->thread, write_snapshot, snapshot);
	if (!snapshot->has_thread)
		write_snapshot(snapshot);
}

static void collect_snapshots(struct ring_sink *sink, bool waits)
{
	for (size_t i = sink->snapshots.count; i-- > 0;) {
		struct snapshot *snapshot = sink->snapshots.items[i];

		if (!waits && !snapshot->is_written)
			continue;
		if (snapshot->has_thread)
			pthread_join(snapshot->thread, NULL);
		ring_cut_free(snapshot->cut);
		free(snapshot);
		sink->snapshots.items[i] = sink->snapshots.items[--sink->snapshots.count];
	}
}

static void tell_outcome(void *directory, struct error *err)
{
	if (err)
		log_notice("a snapshot failed: %s", err->message);
	else
		log_notice("a trigger took the snapshot %s", (char *)directory);
	error_free(err);
	free(directory);
}

void ring_sink_take_triggered(struct ring_sink *sink, uint64_t now)
{
	const char *name = sink->directory;
	unsigned most = sink->most_triggered;
	int length = (int)strlen(name);
	struct store_writer *store;

	if (sink->triggered_count++ == most)
		log_notice(
			"no more snapshots are taken by trigger; --snapshots allows more than %u",
			most);
	sink->triggered_count = MIN(sink->triggered_count, most + 1);
	if (sink->triggered_count > most)
		return;
	while (length > 1 && name[length - 1] == '/')
		length--;

	char *directory = xasprintf("%.*s.%u", length, name, sink->triggered_count);
	struct error *err = directory_start_recording(directory, &store);

	if (err)
		tell_outcome(directory, err);
	else
		ring_sink_take_snapshot(sink, now, store, tell_outcome, directory);
}

void ring_sink_collect(struct ring_sink *sink)
{
	collect_snapshots(sink, false);
}

struct error *ring_sink_finish(struct ring_sink *sink, uint64_t now, struct store_writer *store)
{
	struct ring_cut *cut = cut_ring(sink, now);
	struct error *err = ring_cut_write(cut, store);

	ring_cut_free(cut);
	return err;
}

void ring_sink_free(struct ring_sink *sink)
{
	collect_snapshots(sink, true);
	vec_free(&sink->snapshots);
	if (sink->stored.store)
		error_free(store_writer_close(sink->stored.store));
	ring_free(sink->stored.ring);
	store_sink_free(&sink->stored);
}
