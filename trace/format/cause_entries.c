#include "trace/format/cause_entries.h"

#include "trace/process.h"

static struct recorded_process *latest_process(struct catalog *catalog, uint32_t pid)
{
	const uint64_t *latest = map_find(&catalog->latest_processes, pid);

	return latest ? &catalog->processes.items[*latest - 1] : NULL;
}

static void read_process(struct cursor *fields, struct catalog *catalog)
{
	struct recorded_process process = { .status = NO_STATUS };

	process.start_time = cursor_varint(fields);
	process.pid = (uint32_t)cursor_varint(fields);
	process.parent_pid = (uint32_t)cursor_varint(fields);
	process.session = read_reference(fields, catalog->sessions.count);

	uint64_t origin = cursor_varint(fields);

	for (uint64_t count = cursor_varint(fields); count && !fields->failed; count--)
		vec_push(&catalog->sessions.items[process.session].command,
			 xstrdup(cursor_string(fields)));
	if (fields->failed)
		return;
	if (origin == STORE_PROCESS_EXEC && latest_process(catalog, process.pid)) {
		latest_process(catalog, process.pid)->session = process.session;
		return;
	}

	uint64_t *latest = map_insert(&catalog->latest_processes, process.pid);

	process.was_running = origin == STORE_PROCESS_ATTACHED;
	process.earlier = (uint32_t)*latest;
	vec_push(&catalog->processes, process);
	*latest = catalog->processes.count;
}

static void read_process_end(struct cursor *fields, struct catalog *catalog)
{
	uint64_t time = cursor_varint(fields);
	struct recorded_process *process = latest_process(catalog, (uint32_t)cursor_varint(fields));
	uint64_t status = cursor_varint(fields);

	if (fields->failed || !process)
		return;
	process->end_time = MAX(time, process->start_time);
	process->status = status ? (uint16_t)(status - 1) : NO_STATUS;
}

static void read_place(struct cursor *fields, struct catalog *catalog)
{
	struct code_place place = {};
	bool is_next = cursor_varint(fields) == catalog->places.count;

	place.module = read_reference(fields, catalog->modules.count);
	place.address = cursor_varint(fields);
	place.start = cursor_varint(fields);

	const char *symbol = cursor_string(fields);

	fields->failed |= !is_next;
	if (fields->failed)
		return;
	place.symbol = xstrdup(symbol);
	vec_push(&catalog->places, place);
}

static void read_place_line(struct cursor *fields, struct catalog *catalog)
{
	uint32_t place = read_reference(fields, catalog->places.count);
	uint32_t line = (uint32_t)cursor_varint(fields);
	const char *path = cursor_string(fields);
	const char *name = cursor_string(fields);

	if (!fields->failed)
		vec_push(&catalog->places.items[place].lines,
			 { xstrdup(name), xstrdup(path), line });
}

static void read_crash(struct cursor *fields, struct catalog *catalog)
{
	struct crash crash = { .time = cursor_varint(fields) };

	crash.pid = (uint32_t)cursor_varint(fields);
	crash.tid = (uint32_t)cursor_varint(fields);
	crash.signal = (uint8_t)cursor_varint(fields);
	crash.code = (int32_t)cursor_varint(fields);
	crash.sender = (uint32_t)cursor_varint(fields);
	crash.has_address = cursor_varint(fields);
	crash.address = cursor_varint(fields);
	for (uint64_t count = cursor_varint(fields); count && !fields->failed; count--) {
		struct crash_frame frame = { .place = read_reference(fields,
								     catalog->places.count) };

		frame.repeats = cursor_varint(fields);
		frame.omitted_after = cursor_varint(fields);
		frame.is_signal = cursor_varint(fields);
		vec_push(&crash.frames, frame);
	}
	if (fields->failed)
		vec_free(&crash.frames);
	else
		vec_push(&catalog->crashes, crash);
}

static void read_lock_name(struct cursor *fields, struct catalog *catalog)
{
	uint32_t session = read_reference(fields, catalog->sessions.count);
	uint64_t address = cursor_varint(fields);
	uint64_t offset = cursor_varint(fields);
	const char *symbol = cursor_string(fields);

	if (!fields->failed)
		vec_push(&catalog->lock_names, { xstrdup(symbol), address, offset, session });
}

void cause_entries_read(uint64_t type, struct cursor *fields, struct catalog *catalog)
{
	static void (*const readers[])(struct cursor * fields, struct catalog * catalog) = {
		read_process,    read_process_end, read_place,
		read_place_line, read_crash,       read_lock_name,
	};

	if (type >= STORE_PROCESS && type - STORE_PROCESS < ARRAY_SIZE(readers))
		readers[type - STORE_PROCESS](fields, catalog);
}
