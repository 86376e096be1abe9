#include "views/script/script_sink.h"

#include "analysis/relay.h"

#define UNWANTED UINT32_MAX

struct scripted_function {
	uint32_t name; /* for the script; 0 until it is met, or UNWANTED */
	uint32_t pid, session;
	size_t mapping_count; /* of its module. The address holds while these three do */
	uint64_t address;
};

struct entry_times {
	uint64_t *items;
	size_t count, capacity;
};

struct script_sink {
	struct relay relay;
	const struct script_start *start;
	struct script *script;
	VEC(struct scripted_function) functions;
	VEC(struct entry_times) tasks;
};

static struct error *start(void *context)
{
	struct script_sink *sink = context;

	return script_open(sink->start, &sink->script);
}

static void begin_task(void *context, uint32_t task)
{
	struct script_sink *sink = context;

	vec_resize(&sink->tasks, MAX(sink->tasks.count, task + 1));
}

static void end_task(void *context, uint32_t task)
{
	vec_free(&((struct script_sink *)context)->tasks.items[task]);
}

/* NULL if the script does not want it. */
static const struct scripted_function *look_up(struct script_sink *sink, uint32_t task,
					       const struct record *record)
{
	const struct recording *recording = &sink->relay.recording;
	const struct function *function = recording_function(recording, record->id);
	const struct task *owner = recording_task(recording, task);
	size_t mapping_count = recording_module_of(recording, function)->mappings.count;

	vec_resize(&sink->functions, recording->catalog.functions.count);

	struct scripted_function *known = &sink->functions.items[record->id];

	if (!known->name)
		known->name = !function->is_kernel && script_wants(sink->script, function->name)
				      ? script_name(sink->script, function->name)
				      : UNWANTED;
	if (known->pid != owner->pid || known->session != owner->session ||
	    known->mapping_count != mapping_count)
		*known = (struct scripted_function){
			known->name, owner->pid, owner->session, mapping_count,
			catalog_address(&recording->catalog, record->id, task, record->time)
		};
	return known->name == UNWANTED ? NULL : known;
}

static void take(void *context, uint32_t task, const struct record *record)
{
	struct script_sink *sink = context;
	struct entry_times *open = &sink->tasks.items[task];
	bool is_exit = record->kind == RECORD_EXIT;

	if (record->kind == RECORD_ENTRY)
		vec_push(open, record->time);
	else if (!is_exit || !open->count)
		return;

	size_t depth = open->count - 1;
	const struct scripted_function *function =
		record->cause == FRAME_INHERITED ? NULL : look_up(sink, task, record);

	open->count -= is_exit;
	if (!function)
		return;
	*script_next(sink->script) = (struct script_step){
		.timestamp = record->time,
		.duration = record->time - open->items[depth],
		.address = function->address,
		.tid = recording_task(&sink->relay.recording, task)->tid,
		.depth = (uint32_t)depth,
		.name = function->name,
		.hook = is_exit ? SCRIPT_EXIT : SCRIPT_ENTRY,
	};
	script_take(sink->script, record->payload, record->payload_size);
}

static bool tick(void *context, uint64_t now)
{
	(void)now;
	script_flush(((struct script_sink *)context)->script);
	return true;
}

struct script_sink *script_sink_new(const struct script_start *script, struct sink **out)
{
	static const struct relay_listener listener = { begin_task, take, end_task, tick, start };
	struct script_sink *sink = xmalloc(sizeof(*sink));

	*sink = (struct script_sink){ { &listener, sink, script->style.demangle,
					.wants_time_order = true, .wants_addresses = true },
				      .start = script };
	*out = relay_start(&sink->relay);
	return sink;
}

struct error *script_sink_close(struct script_sink *sink)
{
	if (!sink)
		return NULL;

	struct error *err = sink->script ? script_close(sink->script) : NULL;

	relay_free(&sink->relay);
	vec_free(&sink->functions);
	vec_free(&sink->tasks);
	free(sink);
	return err;
}
