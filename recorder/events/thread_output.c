#include "recorder/events/thread_output.h"

#include "recorder/events/untimed.h"
#include "recorder/python/python_values.h"
#include "trace/counts.h"

struct decoding {
	struct thread_output *output;
	struct record record;
};

#define for_each_sink(i, output)                                                                   \
	for (size_t i = 0; (i) < (output)->pipeline->catalog.sinks.count; (i)++)

static const struct sink_operations *operations_of(const struct thread_output *output, size_t sink)
{
	return output->pipeline->catalog.sinks.items[sink]->operations;
}

void thread_output_open(struct thread_output *output, struct pipeline *pipeline,
			struct image *image, const struct task_identity *identity)
{
	*output = (struct thread_output){ pipeline, .image = image, .identity = *identity };
}

static void watch_duration(struct thread_output *output, const struct record *record)
{
	struct pipeline *pipeline = output->pipeline;

	if (record->kind == RECORD_ENTRY)
		vec_push(&output->entry_times, record->time);
	if (record->kind != RECORD_EXIT || !output->entry_times.count)
		return;

	const struct function_rule *rule = function_table_rule(&pipeline->table, record->id);
	const struct hooked_function *function = &pipeline->table.functions.items[record->id];
	uint64_t entry_time = output->entry_times.items[--output->entry_times.count];

	if ((rule->flags & ACTION_SNAPSHOT) && record->cause != FRAME_SUSPENDED &&
	    record->time - entry_time >= rule->actions->snapshot_ns)
		pipeline->wants_snapshot = true;
	if (pipeline->cull.pool && function->can_count && !rule->flags && !function->capture &&
	    cull_count(&pipeline->cull, record, entry_time))
		untimed_mark(pipeline, record->id, record->time, STORE_CULLED_COUNTED);
}

void thread_output_count(struct thread_output *output, uint32_t id, uint64_t calls)
{
	*map_insert(&output->counts, id) += calls;
}

/* A record_sink, for what has passed the filter. */
static void deliver(void *context, const struct record *record)
{
	struct thread_output *output = context;
	struct pipeline *pipeline = output->pipeline;
	struct record stored = *record;

	if (pipeline->only_counts && record->kind <= RECORD_EXIT) {
		if (record->kind == RECORD_ENTRY && record->cause == FRAME_NORMAL)
			thread_output_count(output, record->id, 1);
		return;
	}
	if (pipeline->watches_durations)
		watch_duration(output, record);
	if (record->kind <= RECORD_EXIT)
		stored.id = catalog_function_id(&pipeline->catalog, record->id);
	for_each_sink(i, output)
		operations_of(output, i)->take(output->sink_tasks[i], &stored);
}

static void open_filter(struct thread_output *output)
{
	const struct pipeline *pipeline = output->pipeline;

	output->writer = NULL;
	output->filter = filter_new(pipeline->table.rules, pipeline->switches, deliver, output);
}

static void close_filter(struct thread_output *output)
{
	if (output->filter)
		filter_flush(output->filter);
	filter_free(take_pointer(output->filter));
}

static void begin(struct thread_output *output, uint64_t time)
{
	struct catalog_writer *catalog = &output->pipeline->catalog;
	const struct task_identity *identity = &output->identity;
	struct image *image = output->image;

	/* A child of posix_spawn() makes its first call after its exec. */
	uint32_t spawner = identity->tid == (identity->is_goroutine ? 1 : image->own_pid)
				   ? image->parent_pid
				   : 0;

	if (image->session == NO_SESSION)
		image_begin_session(image, catalog, identity->name, time);

	const struct sink_task task = {
		time,
		output->task = catalog->task_count++,
		image->session,
		identity->tid,
		identity->pid == image->own_pid ? (uint32_t)image->host_pid : identity->pid,
		identity->name,
	};

	catalog_entry(catalog, STORE_TASK, FIELD_NUMBER(task.id), FIELD_NUMBER(time),
		      FIELD_NUMBER(task.session), FIELD_NUMBER(identity->pid),
		      FIELD_NUMBER(task.tid), FIELD_NUMBER(identity->parent_pid ?: spawner),
		      FIELD_NUMBER(identity->is_goroutine ? STORE_TASK_GOROUTINE
				   : identity->parent_pid ? STORE_TASK_FORKED
							  : 0),
		      FIELD_TEXT(task.name));
	for_each_sink(i, output)
		output->sink_tasks[i] =
			operations_of(output, i)->begin_task(catalog->sinks.items[i], &task);
	output->has_begun = true;
	if (!output->pipeline->filters && catalog->sinks.count == 1 &&
	    operations_of(output, 0)->writer_of)
		output->writer = operations_of(output, 0)->writer_of(output->sink_tasks[0]);
	else
		open_filter(output);
}

void thread_output_add(struct thread_output *output, const struct record *record)
{
	if (unlikely(!output->has_begun))
		begin(output, record->time);
	if (output->filter)
		filter_take(output->filter, record, 1);
	else
		deliver(output, record);
}

/* With only counts, the filter has seen each of these calls, or keeps all. */
bool thread_output_store_counts(struct thread_output *output, uint64_t time)
{
	struct catalog_writer *catalog = &output->pipeline->catalog;
	auto_vec struct bytes counts = {}, payload = {};

	if (!output->counts.count)
		return false;
	map_for_each(entry, &output->counts)
		counts_add(&counts, (struct function_count){
					    catalog_function_id(catalog, (uint32_t)entry->key),
					    entry->value });
	map_free(&output->counts);
	counts_make_payload(&counts, &payload);

	const struct record event = { time, catalog_event_id(catalog, EVENT_NAME_COUNTS),
				      .kind = RECORD_EVENT, .payload_size = (uint32_t)payload.count,
				      .payload = payload.items };

	if (output->has_begun && output->pipeline->only_counts)
		deliver(output, &event);
	else
		thread_output_add(output, &event);
	return true;
}

static struct elf_file *find_module(void *context, uint64_t address, uint64_t *bias)
{
	const struct thread_output *output = ((struct decoding *)context)->output;
	const struct image_map *map = image_find_map(output->image, output->identity.pid, address);

	if (!map)
		return NULL;
	*bias = map->bias;
	return map->module->file;
}

static void add_event(void *context, const char *name, const void *payload, size_t size)
{
	struct decoding *decoding = context;

	thread_output_add(
		decoding->output,
		&(struct record){
			.time = decoding->record.time,
			.id = catalog_event_id(&decoding->output->pipeline->catalog, name),
			.kind = RECORD_EVENT,
			.payload_size = (uint32_t)size,
			.payload = payload,
		});
}

static void add_call(void *context, const void *payload, size_t size)
{
	struct decoding *decoding = context;

	decoding->record.payload = payload;
	decoding->record.payload_size = (uint32_t)size;
	thread_output_add(decoding->output, &decoding->record);
}

void thread_output_frame(struct thread_output *output, enum record_kind kind, uint32_t id,
			 enum frame_cause cause, uint64_t time, const struct payload *payload)
{
	const struct capture_plan *plan = output->pipeline->table.functions.items[id].capture;
	struct decoding decoding = { output, { time, id, .kind = kind, .cause = cause } };
	const struct interpreted_function *interpreted =
		output->pipeline->table.functions.items[id].interpreted;

	if (payload && interpreted && interpreted->values) {
		auto_vec struct bytes values = {};

		python_values_decode(cursor_over(payload->data, payload->size), interpreted->values,
				     &values);
		return add_call(&decoding, values.items, values.count);
	}
	if (!payload || !plan)
		return thread_output_add(output, &decoding.record);
	arguments_decode(output->pipeline->arguments, &output->history,
			 &(struct capture_sample){ plan, kind == RECORD_EXIT, payload->sp,
						   payload->data, payload->size },
			 &(struct capture_sink){ &decoding, find_module, add_event, add_call });
}

void thread_output_restart_filter(struct thread_output *output)
{
	if (!output->has_begun)
		return;
	close_filter(output);
	open_filter(output);
}

void thread_output_flush(struct thread_output *output)
{
	for_each_sink(i, output)
		if (output->has_begun && operations_of(output, i)->flush_task)
			operations_of(output, i)->flush_task(output->sink_tasks[i]);
}

void thread_output_close(struct thread_output *output, uint64_t time, uint64_t now)
{
	if (!output->has_begun)
		return;
	close_filter(output);
	thread_output_store_counts(output, time);
	for_each_sink(i, output)
		operations_of(output, i)->end_task(output->sink_tasks[i], now);
	catalog_entry(&output->pipeline->catalog, STORE_TASK_END, FIELD_NUMBER(output->task),
		      FIELD_NUMBER(time), FIELD_TEXT(output->identity.name));
	capture_history_free(output->history);
	vec_free(&output->entry_times);
}
