#include "analysis/relay.h"

#include "trace/format/store_entries.h"
#include "trace/naming.h"
#include "utils/text.h"

static uint32_t add_stand_in(struct catalog *catalog, const char *name)
{
	uint32_t id = (uint32_t)catalog->functions.count;

	vec_push(&catalog->functions, { .symbol = name, .namesake = id });
	naming_name(&vec_last(&catalog->functions), NULL, DEMANGLE_NONE);
	return id;
}

uint32_t relay_start(struct relay *relay)
{
	struct recording *recording = &relay->recording;

	recording->switched_out = add_stand_in(&recording->catalog, SWITCHED_OUT_NAME);
	recording->preempted = add_stand_in(&recording->catalog, PREEMPTED_NAME);
	recording->waited = add_stand_in(&recording->catalog, WAITED_NAME);
	recording->unknown_function = add_stand_in(&recording->catalog, UNKNOWN_FUNCTION_NAME);
	return (uint32_t)recording->catalog.functions.count;
}

void relay_free(struct relay *relay)
{
	catalog_free(&relay->recording.catalog);
	vec_free(&relay->free_tasks);
}

void relay_take_entry(void *context, enum store_entry_type type, struct cursor entry)
{
	struct relay *relay = context;
	struct catalog *catalog = &relay->recording.catalog;
	bool is_wanted = type == STORE_MODULE || type == STORE_FUNCTION ||
			 type == STORE_EVENT_TYPE || type == STORE_CULLED ||
			 (relay->wants_addresses && (type == STORE_SESSION || type == STORE_MAP));

	if (!is_wanted || !store_entries_read(entry, catalog) || type != STORE_FUNCTION)
		return;

	struct function *function = &vec_last(&catalog->functions);

	naming_name(function, &catalog->modules.items[function->module], relay->style);
	function->namesake = (uint32_t)catalog->functions.count - 1;
}

uint32_t relay_begin_task(struct relay *relay, struct task task, const char *name)
{
	struct catalog *catalog = &relay->recording.catalog;
	uint32_t id = catalog_add_task(catalog, task, name);

	if (relay->free_tasks.count) {
		id = relay->free_tasks.items[--relay->free_tasks.count];
		free(catalog->tasks.items[id].name);
		free(catalog->tasks.items[id].first_name);
		catalog->tasks.items[id] = catalog->tasks.items[--catalog->tasks.count];
		catalog->tasks.items[id].thread = id;
	}
	relay->recording.first_time = relay->recording.first_time ?: task.start_time;
	if (relay->listener->begin_task)
		relay->listener->begin_task(relay->context, id);
	return id;
}

void relay_end_task(struct relay *relay, uint32_t task)
{
	if (relay->listener->end_task)
		relay->listener->end_task(relay->context, task);
	vec_push(&relay->free_tasks, task);
}

void relay_tick(struct relay *relay, uint64_t now)
{
	relay->is_stopped = relay->is_stopped || !relay->listener->tick(relay->context, now);
}
