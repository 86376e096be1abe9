#include "recorder/causes/lock_notes.h"

#include "binary/process/process.h"
#include "trace/event.h"
#include "trace/sync_event.h"

/* If the process has gone, its addresses are taken for private ones in ranges of this size. */
#define UNKNOWN_RANGE (1 << 20)

/* A place from which one lock function calls another, as musl's do. Only the outer call counts. */
#define INNER_PLACE (NO_PLACE - 1)

static bool is_in_lock_function(const struct thread_output *thread, uint64_t address)
{
	const struct image_map *map = image_find_map(thread->image, thread->identity.pid, address);
	const struct symbol *symbol =
		map && map->module->lock_functions.count && module_file_is_unchanged(map->module)
			? symbols_find(module_file_symbols(map->module), address - map->bias)
			: NULL;

	return symbol && map_find(&map->module->lock_functions, symbol->address);
}

static uint32_t place_of(struct places *places, const struct thread_output *thread, uint64_t caller)
{
	uint64_t *id = map_insert(&thread->image->locks.places, caller);

	if (!*id && is_in_lock_function(thread, caller - 1)) {
		*id = (uint64_t)INNER_PLACE + 1;
	} else if (!*id) {
		struct address_space *space =
			places_open_space(places, thread->image, thread->identity.pid);

		*id = places_find(places, space, caller - 1) + 1;
		address_space_free(space);
	}
	return (uint32_t)*id - 1;
}

/* False if the lock lies in no module. */
static bool name_if_global(struct catalog_writer *catalog, const struct thread_output *thread,
			   uint64_t address)
{
	struct image *image = thread->image;

	if (map_find(&image->locks.globals, address))
		return true;

	const struct image_map *map = image_find_map(image, thread->identity.pid, address);

	if (!map || image->session == NO_SESSION)
		return false;
	map_insert(&image->locks.globals, address);

	const struct symbol *symbol =
		module_file_is_unchanged(map->module)
			? symbols_find(module_file_symbols(map->module), address - map->bias)
			: NULL;

	if (symbol)
		catalog_entry(catalog, STORE_LOCK_NAME, FIELD_NUMBER(image->session),
			      FIELD_NUMBER(address),
			      FIELD_NUMBER(address - map->bias - symbol->address),
			      FIELD_TEXT(symbol->name));
	return true;
}

static void read_memory_map(struct ranges *memory, pid_t pid, uint64_t wanted)
{
	auto_cleanup(process_maps_free) struct process_maps maps;
	uint64_t start = align_down(wanted, UNKNOWN_RANGE);

	error_free(process_maps_read(pid, &maps));
	vec_for_each(range, &maps.ranges) {
		uint64_t identity = hash_bytes(range->path, strlen(range->path)) + range->inode;

		ranges_put(memory,
			   (struct range){ range->start, range->end, range->start - range->offset,
					   range->is_shared ? identity | 1ULL << 63 : 0 });
	}
	if (!ranges_find(memory, wanted))
		ranges_put(memory, (struct range){ start, .end = start + UNKNOWN_RANGE });
}

/* 0 in private memory. */
static uint64_t shared_key_of(struct ranges *memory, pid_t pid, uint64_t address)
{
	if (!ranges_find(memory, address))
		read_memory_map(memory, pid, address);

	const struct range *range = ranges_find(memory, address);
	const uint64_t parts[] = { range->value, address - range->origin };

	return range->value ? hash_bytes(parts, sizeof(parts)) >> 8 | 1 : 0;
}

static uint32_t event_type_of(struct lock_notes *notes, struct catalog_writer *catalog,
			      enum lock_action action)
{
	static const char *const names[LOCK_ACTIONS] = { "request", "acquire", "give-up",
							 "release", "signal",  "broadcast",
							 "destroy" };

	if (!notes->event_types[action]) {
		auto_free char *name = xasprintf(EVENT_LOCK_PREFIX "%s", names[action]);

		notes->event_types[action] = catalog_event_id(catalog, name) + 1;
	}
	return notes->event_types[action] - 1;
}

bool lock_notes_take(struct lock_notes *notes, struct places *places, struct thread_output *thread,
		     pid_t host_pid, uint64_t time, const struct payload *note)
{
	struct lock_note details;

	if (note->size != sizeof(details))
		return false;
	memcpy(&details, note->data, sizeof(details));
	if (details.action >= LOCK_ACTIONS || details.kind >= LOCK_KINDS)
		return false;

	uint32_t place = place_of(places, thread, details.caller);

	if (place == INNER_PLACE)
		return true;

	bool is_global = name_if_global(places->catalog, thread, note->sp);
	const uint64_t numbers[SYNC_NUMBERS] = {
		details.action, details.kind, place,
		is_global ? 0 : shared_key_of(&thread->image->locks.memory, host_pid, note->sp)
	};

	notes->payload.count = 0;
	sync_event_make(&notes->payload, &(struct value){ VALUE_POINTER, .bits = note->sp },
			numbers);
	thread_output_add(thread,
			  &(struct record){ time,
					    event_type_of(notes, places->catalog, details.action),
					    .kind = RECORD_EVENT,
					    .payload_size = (uint32_t)notes->payload.count,
					    .payload = notes->payload.items });
	return true;
}
