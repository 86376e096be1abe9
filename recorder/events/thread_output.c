#include "recorder/events/thread_output.h"

struct decoding {
	struct feed *feed;
	struct record record;
};

void feed_open(struct feed *feed, struct ledger *ledger, struct image *image,
	       const struct task_identity *identity)
{
	*feed = (struct feed){ .ledger = ledger, .image = image, .identity = *identity };
}

static void look_for_snapshot(struct feed *feed, const struct record *exit)
{
	const struct function_rule *rule =
		filter_rule_of(filter_rules_table(feed->ledger->rules), exit->id);

	if ((rule->flags & ACTION_SNAPSHOT) && exit->cause != FRAME_SUSPENDED &&
	    exit->time - vec_last(&feed->writer.stack).entry_time >= rule->actions->snapshot_ns)
		feed->ledger->wants_snapshot = true;
}

static void store(void *context, const struct record *record)
{
	struct feed *feed = context;
	struct relay *relay = feed->ledger->relay;

	if (relay)
		relay->listener->take(relay->context, feed->relayed_task, record);
	if (relay && !feed->ledger->scripting.script)
		return;
	if (unlikely(feed->ledger->scripting.script))
		scripting_take(&feed->ledger->scripting, &feed->writer, feed->image,
			       feed->identity.tid, record);
	if (unlikely(feed->ledger->has_snapshot_triggers) && record->kind == RECORD_EXIT)
		look_for_snapshot(feed, record);
	if (record->kind == RECORD_EXIT && feed->ledger->cull.pool && feed->writer.stack.count &&
	    cull_count(&feed->ledger->cull, record, vec_last(&feed->writer.stack).entry_time))
		store_writer_entry(feed->ledger->store, STORE_CULLED, FIELD_NUMBER(record->id),
				   FIELD_NUMBER(record->time));
	task_writer_put(&feed->writer, record);
}

static void open_filter(struct feed *feed)
{
	feed->is_direct = false;
	feed->filter = filter_new(feed->ledger->rules, feed->ledger->switches, store, feed);
	feed->batch = xreallocarray(feed->batch, FEED_BATCH, sizeof(*feed->batch));
}

static void begin(struct feed *feed, uint64_t time)
{
	struct ledger *ledger = feed->ledger;
	const struct task_identity *identity = &feed->identity;
	uint32_t task = ledger->task_count++;

	/* A child of posix_spawn() makes its first call after its exec. */
	uint32_t spawner = identity->tid == feed->image->own_pid ? feed->image->parent_pid : 0;

	if (feed->image->session == NO_SESSION)
		image_begin_session(feed->image, ledger, identity->name, time);
	store_writer_entry(ledger->store, STORE_TASK, FIELD_NUMBER(task), FIELD_NUMBER(time),
			   FIELD_NUMBER(feed->image->session), FIELD_NUMBER(identity->pid),
			   FIELD_NUMBER(identity->tid),
			   FIELD_NUMBER(identity->parent_pid ?: spawner),
			   FIELD_NUMBER(identity->parent_pid ? STORE_TASK_FORKED : 0),
			   FIELD_TEXT(identity->name));
	task_writer_open(&feed->writer, ledger->store, task);
	feed->has_begun = true;
	feed->is_direct = !ledger->filters;
	if (ledger->relay)
		feed->relayed_task = relay_begin_task(
			ledger->relay,
			(struct task){ .start_time = time,
				       .session = feed->image->session,
				       .pid = identity->pid == feed->image->own_pid
						      ? (uint32_t)feed->image->host_pid
						      : identity->pid,
				       .tid = identity->tid },
			identity->name);
	if (ledger->filters)
		open_filter(feed);
}

void feed_settle(struct feed *feed)
{
	if (feed->batch_count)
		filter_take(feed->filter, feed->batch, feed->batch_count);
	feed->batch_count = feed->droppable_ns = 0;
}

void feed_add(struct feed *feed, const struct record *record)
{
	if (!feed->has_begun)
		begin(feed, record->time);
	if (feed->is_direct)
		return task_writer_add(&feed->writer, record);
	feed_settle(feed);
	filter_take(feed->filter, record, 1);
}

static struct elf_file *find_module(void *context, uint64_t address, uint64_t *bias)
{
	const struct feed *feed = ((struct decoding *)context)->feed;
	const struct image_map *map = image_find_map(feed->image, feed->identity.pid, address);

	if (!map)
		return NULL;
	*bias = map->bias;
	return map->module->file;
}

static void add_event(void *context, const char *name, const void *payload, size_t size)
{
	struct decoding *decoding = context;

	feed_add(decoding->feed, &(struct record){
					 .time = decoding->record.time,
					 .id = ledger_event_type(decoding->feed->ledger, name),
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
	feed_add(decoding->feed, &decoding->record);
}

void feed_frame(struct feed *feed, enum record_kind kind, uint32_t id, enum frame_cause cause,
		uint64_t time, const struct payload *payload)
{
	const struct capture_plan *plan = feed->ledger->functions.items[id].capture;
	struct decoding decoding = {
		feed, { time, ledger_stored_id(feed->ledger, id), .kind = kind, .cause = cause }
	};

	if (!payload || !plan)
		return feed_add(feed, &decoding.record);
	arguments_decode(feed->ledger->arguments, &feed->history,
			 &(struct capture_sample){ plan, kind == RECORD_EXIT, payload->sp,
						   payload->data, payload->size },
			 &(struct capture_sink){ &decoding, find_module, add_event, add_call });
}

void feed_refilter(struct feed *feed, uint64_t time)
{
	auto_vec VEC(uint32_t) open = {};

	if (!feed->has_begun)
		return;
	feed_settle(feed);
	vec_resize(&open,
		   feed->filter ? filter_open_count(feed->filter) : feed->writer.stack.count);
	for (size_t i = open.count; i-- > 0;) {
		open.items[i] = feed->filter ? filter_open_function(feed->filter, i)
					     : feed->writer.stack.items[i].function;
		feed_add(feed, &(struct record){ time, open.items[i], .kind = RECORD_EXIT,
						 .cause = FRAME_SUSPENDED });
	}
	if (feed->filter)
		filter_flush(feed->filter);
	filter_free(feed->filter);
	open_filter(feed);
	vec_for_each(function, &open)
		feed_add(feed, &(struct record){ time, *function, .cause = FRAME_RESUMED });
}

void feed_flush(struct feed *feed)
{
	feed_settle(feed);
	if (feed->has_begun)
		task_writer_flush(&feed->writer);
}

void feed_close(struct feed *feed, uint64_t time)
{
	if (!feed->has_begun)
		return;
	if (feed->filter) {
		feed_settle(feed);
		filter_flush(feed->filter);
		filter_free(feed->filter);
		free(feed->batch);
		free(feed->batch_payloads);
	}
	if (feed->ledger->relay)
		relay_end_task(feed->ledger->relay, feed->relayed_task);
	store_writer_entry(feed->ledger->store, STORE_TASK_END,
			   FIELD_NUMBER(feed->writer.index.task), FIELD_NUMBER(time),
			   FIELD_TEXT(feed->identity.name));
	task_writer_close(&feed->writer);
	capture_history_free(feed->history);
}
