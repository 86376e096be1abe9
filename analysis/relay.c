#include "analysis/relay.h"

#include "analysis/counted_calls.h"
#include "trace/format/store_entries.h"
#include "trace/naming.h"
#include "utils/text.h"

/* They take the first ids in the relay's catalog, so the recorder's ids are higher by as many. */
#define STAND_IN_COUNT 5

struct relayed_task {
	struct relay *relay;
	uint32_t id;
};

static uint32_t add_stand_in(struct catalog *catalog, const char *name)
{
	uint32_t id = (uint32_t)catalog->functions.count;

	vec_push(&catalog->functions, { .symbol = name, .namesake = id });
	naming_name(&vec_last(&catalog->functions), NULL, DEMANGLE_NONE);
	return id;
}

static struct relay *relay_of(struct sink *sink)
{
	return (struct relay *)((char *)sink - offsetof(struct relay, sink));
}

static void add_entry(struct sink *sink, enum store_entry_type type, struct cursor fields)
{
	struct relay *relay = relay_of(sink);
	struct catalog *catalog = &relay->recording.catalog;
	bool names_function = type == STORE_FUNCTION || type == STORE_CULLED;
	auto_vec struct bytes own = {}, entry = {};

	if (!names_function && type != STORE_INFO && type != STORE_MODULE &&
	    type != STORE_EVENT_TYPE &&
	    !(relay->wants_addresses && (type == STORE_SESSION || type == STORE_MAP)))
		return;
	if (names_function)
		bytes_add_varint(&own, cursor_varint(&fields) + STAND_IN_COUNT);
	bytes_add(&own, fields.at, cursor_left(&fields));
	bytes_add_varint(&entry, type);
	bytes_add_blob(&entry, own.items, own.count);
	if (!store_entries_read(cursor_over(entry.items, entry.count), catalog))
		return;
	if (type == STORE_INFO)
		recording_read_facts(&relay->recording);
	if (type != STORE_FUNCTION)
		return;

	struct function *function = &vec_last(&catalog->functions);

	naming_name(function, &catalog->modules.items[function->module], relay->style);
	function->namesake = (uint32_t)catalog->functions.count - 1;
}

static void *begin_task(struct sink *sink, const struct sink_task *start)
{
	struct relay *relay = relay_of(sink);
	struct catalog *catalog = &relay->recording.catalog;
	struct relayed_task *task = xmalloc(sizeof(*task));
	uint32_t id = catalog_add_task(catalog,
				       (struct task){ .start_time = start->time,
						      .session = start->session,
						      .pid = start->pid,
						      .tid = start->tid },
				       start->name);

	if (relay->free_tasks.count) {
		id = relay->free_tasks.items[--relay->free_tasks.count];
		free(catalog->tasks.items[id].name);
		free(catalog->tasks.items[id].first_name);
		catalog->tasks.items[id] = catalog->tasks.items[--catalog->tasks.count];
		catalog->tasks.items[id].thread = id;
	}
	relay->recording.first_time = relay->recording.first_time ?: start->time;
	if (relay->listener->begin_task)
		relay->listener->begin_task(relay->context, id);
	*task = (struct relayed_task){ relay, id };
	return task;
}

static void translate_counts(struct relay *relay, struct record *event)
{
	struct cursor counts = counted_calls_of(event);
	auto_vec struct bytes own = {};

	for (struct function_count count; counts_next(&counts, &count);) {
		if (count.function >= relay->recording.catalog.functions.count - STAND_IN_COUNT)
			continue;
		count.function += STAND_IN_COUNT;
		counts_add(&own, count);
	}
	relay->counts_payload.count = 0;
	counts_make_payload(&own, &relay->counts_payload);
	event->payload = relay->counts_payload.items;
	event->payload_size = (uint32_t)relay->counts_payload.count;
}

static void take(void *untyped, const struct record *record)
{
	const struct relayed_task *task = untyped;
	struct record own = *record;

	own.id += own.kind <= RECORD_EXIT ? STAND_IN_COUNT : 0;
	if (unlikely(is_counts_event(&task->relay->recording, record)))
		translate_counts(task->relay, &own);
	task->relay->listener->take(task->relay->context, task->id, &own);
}

static void end_task(void *untyped, uint64_t now)
{
	auto_free struct relayed_task *task = untyped;
	struct relay *relay = task->relay;

	(void)now;
	if (relay->listener->end_task)
		relay->listener->end_task(relay->context, task->id);
	vec_push(&relay->free_tasks, task->id);
}

static bool tick(struct sink *sink, const struct sink_progress *progress)
{
	struct relay *relay = relay_of(sink);

	relay->cost = progress->cost;
	relay->is_stopped =
		relay->is_stopped || !relay->listener->tick(relay->context, progress->now);
	return !relay->is_stopped;
}

static struct error *start(struct sink *sink)
{
	struct relay *relay = relay_of(sink);

	return relay->listener->start ? relay->listener->start(relay->context) : NULL;
}

struct sink *relay_start(struct relay *relay)
{
	static const struct sink_operations operations = {
		.start = start,
		.add_entry = add_entry,
		.begin_task = begin_task,
		.take = take,
		.end_task = end_task,
		.tick = tick,
	};
	struct recording *recording = &relay->recording;

	recording->switched_out = add_stand_in(&recording->catalog, SWITCHED_OUT_NAME);
	recording->preempted = add_stand_in(&recording->catalog, PREEMPTED_NAME);
	recording->parked = add_stand_in(&recording->catalog, PARKED_NAME);
	recording->waited = add_stand_in(&recording->catalog, WAITED_NAME);
	recording->unknown_function = add_stand_in(&recording->catalog, UNKNOWN_FUNCTION_NAME);
	relay->sink = (struct sink){ &operations, relay->wants_time_order,
				     .wants_sleep_early = relay->wants_sleep_early };
	return &relay->sink;
}

void relay_free(struct relay *relay)
{
	catalog_free(&relay->recording.catalog);
	vec_free(&relay->counts_payload);
	vec_free(&relay->free_tasks);
}
