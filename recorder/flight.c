#include "recorder/flight.h"

#include <stdatomic.h>

#include "recorder/directory.h"
#include "utils/log.h"
#include "utils/thread.h"

#define LEAST_SIZE (1 << 20)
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

struct error *flight_prepare(struct flight *flight, const struct flight_options *options,
			     const struct ledger *ledger)
{
	uint64_t size = options->ring_size ?: options->most_size;

	flight->options = options;
	if (options->ring_size && options->most_size)
		return error_new("--ring and --max-size exclude each other: one keeps the last "
				 "calls, and the other the first");
	if (size && size < LEAST_SIZE)
		return error_new("--%s must be 1M or more",
				 options->ring_size ? "ring" : "max-size");
	if (options->ring_size && !options->directory)
		return error_new("--ring is an option of `calltrail record`");
	if (options->ring_size)
		return ring_new(size, &flight->ring, &flight->other_store);
	if (options->most_snapshots)
		return error_new("--snapshots needs a ring, such as --ring 64M");
	if (filter_rules_table(ledger->rules)->flags & ACTION_SNAPSHOT)
		return error_new("a snapshot trigger needs a ring, such as --ring 64M");
	return NULL;
}

void flight_start(struct flight *flight, struct ledger *ledger)
{
	struct store_writer *recording = ledger->store;

	if (flight->options->most_size)
		store_writer_limit(recording, flight->options->most_size);
	if (!flight->ring)
		return;
	ledger->store = flight->other_store;
	flight->other_store = recording;
}

static void *write_snapshot(void *context)
{
	struct snapshot *snapshot = context;

	snapshot->ending(snapshot->context, ring_cut_write(snapshot->cut, snapshot->store));
	snapshot->is_written = true;
	return NULL;
}

static struct ring_cut *cut_ring(struct flight *flight, struct tracees *tracees)
{
	vec_for_each(thread, &tracees->threads)
		feed_flush(&(*thread)->feed);

	struct ring_cut *cut = ring_cut_new(flight->ring, tracees->now);

	vec_for_each(thread, &tracees->threads) {
		if ((*thread)->feed.has_begun)
			ring_cut_add_stack(cut, &(*thread)->feed.writer);
	}
	return cut;
}

void flight_take_snapshot(struct flight *flight, struct tracees *tracees,
			  struct store_writer *store, snapshot_ending *ending, void *context)
{
	struct snapshot *snapshot = xmalloc(sizeof(*snapshot));

	*snapshot =
		(struct snapshot){ cut_ring(flight, tracees), store, ending, .context = context };
	vec_push(&flight->snapshots, snapshot);
	snapshot->has_thread = thread_start(&snapshot->thread, write_snapshot, snapshot);
	if (!snapshot->has_thread)
		write_snapshot(snapshot);
}

static void collect_snapshots(struct flight *flight, bool waits)
{
	for (size_t i = flight->snapshots.count; i-- > 0;) {
		struct snapshot *snapshot = flight->snapshots.items[i];

		if (!waits && !snapshot->is_written)
			continue;
		if (snapshot->has_thread)
			pthread_join(snapshot->thread, NULL);
		ring_cut_free(snapshot->cut);
		free(snapshot);
		flight->snapshots.items[i] = flight->snapshots.items[--flight->snapshots.count];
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

static void take_triggered(struct flight *flight, struct tracees *tracees)
{
	const char *name = flight->options->directory;
	unsigned most = flight->options->most_snapshots ?: DEFAULT_MOST_SNAPSHOTS;
	int length = (int)strlen(name);
	struct store_writer *store;

	if (flight->triggered_count++ == most)
		log_notice(
			"no more snapshots are taken by trigger; --snapshots allows more than %u",
			most);
	flight->triggered_count = MIN(flight->triggered_count, most + 1);
	if (flight->triggered_count > most)
		return;
	while (length > 1 && name[length - 1] == '/')
		length--;

	char *directory = xasprintf("%.*s.%u", length, name, flight->triggered_count);
	struct error *err = directory_start_recording(directory, &store);

	if (err)
		tell_outcome(directory, err);
	else
		flight_take_snapshot(flight, tracees, store, tell_outcome, directory);
}

void flight_work(struct flight *flight, struct tracees *tracees)
{
	collect_snapshots(flight, false);
	if (flight->ring && tracees->ledger->wants_snapshot)
		take_triggered(flight, tracees);
	tracees->ledger->wants_snapshot = false;
}

struct error *flight_finish(struct flight *flight, struct tracees *tracees)
{
	if (!flight->ring)
		return NULL;
	flight_work(flight, tracees);

	struct ring_cut *cut = cut_ring(flight, tracees);
	struct error *err = ring_cut_write(cut, take_pointer(flight->other_store));

	ring_cut_free(cut);
	return err;
}

void flight_free(struct flight *flight)
{
	collect_snapshots(flight, true);
	vec_free(&flight->snapshots);
	if (flight->other_store)
		error_free(store_writer_close(flight->other_store));
	ring_free(flight->ring);
}
