#include "trace/format/store_entries.h"

#include <inttypes.h>

#include "trace/format/cause_entries.h"

static void read_new_id(struct cursor *fields, size_t count)
{
	uint64_t id = cursor_varint(fields);

	fields->failed |= id != count;
}

static void read_info(struct cursor *fields, struct catalog *catalog)
{
	const char *key = cursor_string(fields);
	const char *value = cursor_string(fields);

	if (!fields->failed)
		catalog_set_fact(catalog, key, value);
}

static void read_module(struct cursor *fields, struct catalog *catalog)
{
	read_new_id(fields, catalog->modules.count);

	const char *path = cursor_string(fields);
	const char *build_id = cursor_string(fields);

	if (!fields->failed)
		catalog_add_module(catalog, path, build_id);
}

static void read_function(struct cursor *fields, struct catalog *catalog)
{
	read_new_id(fields, catalog->functions.count);

	uint32_t module = read_reference(fields, catalog->modules.count);
	uint64_t address = cursor_varint(fields);
	uint64_t size = cursor_varint(fields);
	uint64_t flags = cursor_varint(fields);
	const char *symbol = cursor_string(fields);
	const char *library = cursor_string(fields);

	if (fields->failed)
		return;
	catalog_add_function(catalog, module, address, symbol);

	struct function *function = &vec_last(&catalog->functions);

	function->size = size;
	function->is_library_call = flags & STORE_FUNCTION_LIBRARY_CALL;
	function->is_of_runtime = flags & STORE_FUNCTION_OF_RUNTIME;
	if (*library)
		function_make_extras(function)->library = xstrdup(library);
}

static void read_source(struct cursor *fields, struct catalog *catalog)
{
	uint32_t function = read_reference(fields, catalog->functions.count);
	uint64_t line = cursor_varint(fields);
	const char *file = cursor_string(fields);

	if (!fields->failed)
		function_set_source(&catalog->functions.items[function], file, (uint32_t)line);
}

static void read_session(struct cursor *fields, struct catalog *catalog)
{
	read_new_id(fields, catalog->sessions.count);

	uint64_t time = cursor_varint(fields);
	uint32_t pid = (uint32_t)cursor_varint(fields);
	const char *executable = cursor_string(fields);

	if (!fields->failed)
		vec_push(&catalog->sessions,
			 { xasprintf("%016" PRIx64, time), xstrdup(executable), time, .pid = pid });
}

static void read_task(struct cursor *fields, struct catalog *catalog)
{
	struct task task = {};

	read_new_id(fields, catalog->tasks.count);
	task.start_time = cursor_varint(fields);
	task.session = read_reference(fields, catalog->sessions.count);
	task.pid = (uint32_t)cursor_varint(fields);
	task.tid = (uint32_t)cursor_varint(fields);
	task.parent_pid = (uint32_t)cursor_varint(fields);

	uint64_t flags = cursor_varint(fields);
	const char *name = cursor_string(fields);

	task.is_forked = flags & STORE_TASK_FORKED;
	task.is_goroutine = flags & STORE_TASK_GOROUTINE;
	if (!fields->failed)
		catalog_add_task(catalog, task, name);
}

static void read_task_end(struct cursor *fields, struct catalog *catalog)
{
	uint32_t id = read_reference(fields, catalog->tasks.count);
	uint64_t time = cursor_varint(fields);
	const char *name = cursor_string(fields);

	if (fields->failed)
		return;

	struct task *task = &catalog->tasks.items[id];

	task->end_time = MIN(time, INT64_MAX);
	if (*name) {
		free(task->name);
		task->name = xstrdup(name);
	}
}

static void read_map(struct cursor *fields, struct catalog *catalog)
{
	struct mapping mapping;

	mapping.time = cursor_varint(fields);
	mapping.session = read_reference(fields, catalog->sessions.count);
	mapping.pid = (uint32_t)cursor_varint(fields);

	uint32_t module = read_reference(fields, catalog->modules.count);

	mapping.bias = cursor_varint(fields);
	mapping.start = cursor_varint(fields);
	mapping.end = cursor_varint(fields);
	if (!fields->failed)
		vec_push(&catalog->modules.items[module].mappings, mapping);
}

static void read_event_type(struct cursor *fields, struct catalog *catalog)
{
	read_new_id(fields, catalog->events.count);

	const char *name = cursor_string(fields);

	if (!fields->failed)
		catalog_add_event(catalog, name);
}

static void read_left_out(struct cursor *fields, struct catalog *catalog)
{
	uint32_t module = read_reference(fields, catalog->modules.count);
	uint64_t address = cursor_varint(fields);
	const char *name = cursor_string(fields);
	const char *reason = cursor_string(fields);

	if (!fields->failed)
		vec_push(&catalog->left_out, { xstrdup(name), xstrdup(reason), address, module });
}

static void read_gap(struct cursor *fields, struct catalog *catalog)
{
	uint64_t count = cursor_varint(fields);
	const char *text = cursor_string(fields);

	if (!fields->failed)
		vec_push(&catalog->gaps, { xstrdup(text), count });
}

static enum mark mark_of(uint64_t culling)
{
	if (culling == STORE_BUDGET_COUNTED)
		return MARK_COUNTED;
	if (culling == STORE_BUDGET_UNTIMED)
		return MARK_UNTIMED;
	return culling == STORE_BUDGET_UNPATCHED ? MARK_UNPATCHED : MARK_CULLED;
}

static void read_culled(struct cursor *fields, struct catalog *catalog)
{
	uint32_t function = read_reference(fields, catalog->functions.count);
	struct cursor optional = *fields; /* a missing field reads as 0 */

	cursor_varint(&optional); /* the time */
	if (!fields->failed)
		catalog->functions.items[function].mark = mark_of(cursor_varint(&optional));
}

static void read_alias(struct cursor *fields, struct catalog *catalog)
{
	uint32_t function = read_reference(fields, catalog->functions.count);
	const char *symbol = cursor_string(fields);

	if (!fields->failed)
		vec_push(&function_make_extras(&catalog->functions.items[function])->aliases,
			 xstrdup(symbol));
}

/* A live view has named its functions already, and keeps those names. */
static void read_late_name(struct cursor *fields, struct catalog *catalog)
{
	uint32_t id = read_reference(fields, catalog->functions.count);
	uint32_t module = read_reference(fields, catalog->modules.count);
	uint64_t address = cursor_varint(fields);
	uint64_t size = cursor_varint(fields);
	const char *symbol = cursor_string(fields);

	if (fields->failed || catalog->functions.items[id].name)
		return;

	struct function *function = &catalog->functions.items[id];

	function->symbol = text_pool_add(&catalog->symbols, symbol);
	function->module = module;
	function->address = address;
	function->size = size;
}

static void read_sampled_address(struct cursor *fields, struct catalog *catalog)
{
	sampled_addresses_read(&catalog->sampled, fields, catalog->functions.count);
}

static void read_sampled_lines(struct cursor *fields, struct catalog *catalog)
{
	sampled_addresses_read_lines(&catalog->sampled, fields);
}

/* Records name functions by id, so no view needs STORE_UNMAP. */
static void (*const readers[])(struct cursor *fields, struct catalog *catalog) = {
	[STORE_INFO] = read_info,
	[STORE_MODULE] = read_module,
	[STORE_FUNCTION] = read_function,
	[STORE_SOURCE] = read_source,
	[STORE_SESSION] = read_session,
	[STORE_TASK] = read_task,
	[STORE_TASK_END] = read_task_end,
	[STORE_MAP] = read_map,
	[STORE_EVENT_TYPE] = read_event_type,
	[STORE_LEFT_OUT] = read_left_out,
	[STORE_GAP] = read_gap,
	[STORE_CULLED] = read_culled,
	[STORE_ALIAS] = read_alias,
	[STORE_LATE_NAME] = read_late_name,
	[STORE_SAMPLED_ADDRESS] = read_sampled_address,
	[STORE_SAMPLED_LINES] = read_sampled_lines,
};

bool store_entries_read(struct cursor entries, struct catalog *catalog)
{
	while (cursor_left(&entries)) {
		uint64_t type = cursor_varint(&entries);
		struct cursor fields = cursor_blob(&entries);

		if (type < ARRAY_SIZE(readers) && readers[type])
			readers[type](&fields, catalog);
		else
			cause_entries_read(type, &fields, catalog);
		if (fields.failed)
			return false;
	}
	return true;
}
