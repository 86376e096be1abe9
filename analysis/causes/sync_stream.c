#include "analysis/causes/sync_stream.h"

#include "analysis/causes/call_choice.h"
#include "analysis/step_maker_plain.h"
#include "utils/sort.h"

#define EVENTS_IN_WINDOW (1 << 20)
#define WATCHED_STEPS 1000 /* of a window */

#define REMEMBERED_PAYLOADS 512

/* The same few locks are used in the same few places, and parsing is a third of the work. */
struct parsed_payload {
	uint8_t bytes[40];
	size_t size; /* 0 if it is too long to remember */
	uint64_t object, numbers[SYNC_NUMBERS];
};

struct local_path {
	struct call_path path;
	uint32_t shared; /* its id in the stream */
};

/* One thread's share. A frame's mark is the id of its path, or of a caller's. */
struct collector {
	const struct recording *recording;
	/* By event type: SYNC_WAKING, SYNC_WOKEN, 0 for a lock's, or NO_ACTION. */
	const uint8_t *actions;
	VEC(struct sync_step) steps;
	VEC(size_t) run_starts; /* time goes forward within a run */
	VEC(struct local_path) paths;
	size_t shared_count; /* of paths */
	struct map path_ids, waker_names;
	struct parsed_payload *payloads;
};

#define NO_ACTION UINT8_MAX

struct step_run {
	struct sync_step *next, *end;
	const struct collector *collector;
};

struct window_watcher {
	const struct walk_watcher *outer;
	uint64_t index, count;
	bool is_cancelled;
};

static uint32_t path_of(struct collector *collector, const struct step *step)
{
	struct walk_frame *frames = step->maker->shown.items;
	size_t count = step->maker->shown.count;
	uint32_t id = count ? frames[count - 1].mark : 0;

	for (uint32_t depth = collector->paths.items[id].path.depth; depth < count; depth++) {
		uint32_t function = frames[depth].function;
		uint64_t *child = map_insert(&collector->path_ids, (uint64_t)id << 32 | function);

		if (!*child) {
			*child = collector->paths.count;
			vec_push(&collector->paths, { .path = { id, function, depth + 1 } });
		}
		id = frames[depth].mark = (uint32_t)*child;
	}
	return id;
}

/* NULL if it is damaged. */
static const struct parsed_payload *parse_payload(struct collector *collector,
						  const struct step *step)
{
	const size_t size = step->payload_size;
	uint64_t head, tail, numbers[SYNC_NUMBERS];
	struct value shown;

	if (size < sizeof(head))
		return NULL;
	memcpy(&head, step->payload, sizeof(head));
	memcpy(&tail, step->payload + size - sizeof(tail), sizeof(tail));

	uint64_t hash = (head ^ __builtin_bswap64(tail * 0xff51afd7ed558ccd)) * 0x9e3779b97f4a7c15;
	struct parsed_payload *parsed = &collector->payloads[(hash >> 48) % REMEMBERED_PAYLOADS];

	if (parsed->size == size && !memcmp(parsed->bytes, step->payload, size))
		return parsed;
	if (!sync_event_read(cursor_over(step->payload, size), &shown, numbers))
		return NULL;
	parsed->size = size <= sizeof(parsed->bytes) ? size : 0;
	parsed->object = shown.bits;
	memcpy(parsed->bytes, step->payload, parsed->size);
	memcpy(parsed->numbers, numbers, sizeof(numbers));
	return parsed;
}

static void read_woken(struct collector *collector, struct cursor payload,
		       const uint64_t numbers[SYNC_NUMBERS], struct sync_step *out)
{
	uint64_t *known = map_insert(&collector->waker_names, (uint32_t)numbers[0]);
	struct value name;

	if (!*known && value_next(&payload, &name) && name.data_size)
		*known = (uint64_t)xstrndup(name.data, name.data_size);
	out->waker = (uint32_t)numbers[0];
	out->kind = (uint8_t)MIN(numbers[1], WAKE_UNSEEN);
	out->slept_at = out->time - MIN(numbers[2], out->time);
	out->woken_at = out->time - MIN(numbers[3], out->time);
}

static __attribute__((noinline)) void collect_event(struct collector *collector,
						    const struct step *step)
{
	uint8_t action = collector->actions[step->id];
	const struct parsed_payload *parsed =
		action == NO_ACTION ? NULL : parse_payload(collector, step);

	if (!parsed)
		return;

	const uint64_t *numbers = parsed->numbers;

	if (!action && (numbers[0] >= LOCK_ACTIONS || numbers[1] >= LOCK_KINDS))
		return;

	struct sync_step found = {
		.time = step->time,
		.object = numbers[3] ?: parsed->object,
		.call_time = step->depth ? vec_last(&step->maker->shown).entry_time : 0,
		.task = step->task->id,
		.path = path_of(collector, step),
		.place = !action && numbers[2] < collector->recording->catalog.places.count
				 ? (uint32_t)numbers[2]
				 : NO_PLACE,
		.action = action ?: (uint8_t)numbers[0],
		.kind = (uint8_t)numbers[1],
		.is_shared = numbers[3],
	};

	if (action == SYNC_WOKEN)
		read_woken(collector, cursor_over(step->payload, step->payload_size), numbers,
			   &found);
	if (!collector->steps.count || vec_last(&collector->steps).time > found.time)
		vec_push(&collector->run_starts, collector->steps.count);
	vec_push(&collector->steps, found);
}

static bool collect(void *collector, const struct step *step)
{
	if (step->kind == STEP_EVENT)
		collect_event(collector, step);
	return true;
}

PLAIN_LOOP(pass_plain_calls, collect)

static bool select_event(void *selected, const struct step *step)
{
	if (step->kind == STEP_EVENT)
		map_insert(selected, call_choice_key(step->task->id, step->time));
	return true;
}

static void share_findings(struct sync_stream *stream, struct collector *collector)
{
	for (; collector->shared_count < collector->paths.count; collector->shared_count++) {
		struct local_path *local = &collector->paths.items[collector->shared_count];
		struct call_path path = local->path;

		path.parent = collector->paths.items[path.parent].shared;

		uint64_t *id =
			map_insert(&stream->path_ids, (uint64_t)path.parent << 32 | path.function);

		if (!*id) {
			*id = stream->paths.count;
			vec_push(&stream->paths, path);
		}
		local->shared = (uint32_t)*id;
	}
	map_for_each(entry, &collector->waker_names) {
		uint64_t *name = map_insert(&stream->waker_names, entry->key);

		free((void *)(*name ? entry->value : 0));
		*name = *name ?: entry->value;
	}
	map_free(&collector->waker_names);
}

/* A release precedes the acquisition that it allows, even if a coarse clock gives both one time. */
static inline bool comes_before(const struct step_run *one, const struct step_run *other)
{
	return one->next->time != other->next->time ? one->next->time < other->next->time
	       : one->next->task == other->next->task
		       ? one->end[-1].time < other->end[-1].time
		       : other->next->action == LOCK_ACQUIRE && one->next->action != LOCK_ACQUIRE;
}

static void settle_run(struct step_run *heap, size_t count, size_t at)
{
	const struct step_run moving = heap[at];

	for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
		child += child + 1 < count && comes_before(&heap[child + 1], &heap[child]);
		if (!comes_before(&heap[child], &moving))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

struct delivery {
	const struct walk_options *options;
	const struct map *selected; /* or NULL if only the range and the threads choose */
	sync_visitor *visit;
	void *context;
};

static bool is_selected(const struct delivery *delivery, const struct sync_step *step)
{
	const struct walk_options *options = delivery->options;

	if (delivery->selected)
		return map_find(delivery->selected, call_choice_key(step->task, step->time));
	return step->time >= options->from && (!options->until || step->time <= options->until) &&
	       (!options->wanted_tasks || options->wanted_tasks[step->task]);
}

static bool deliver(const struct delivery *delivery, struct collector *collectors, size_t count)
{
	auto_vec VEC(struct step_run) heap = {};
	bool goes_on = true;

	for (struct collector *each = collectors; each < collectors + count; each++) {
		vec_push(&each->run_starts, each->steps.count);
		for (size_t i = 1; i < each->run_starts.count; i++)
			vec_push(&heap, { each->steps.items + each->run_starts.items[i - 1],
					  each->steps.items + each->run_starts.items[i], each });
		each->steps.count = each->run_starts.count = 0;
	}
	for (size_t i = heap.count / 2; i-- > 0;)
		settle_run(heap.items, heap.count, i);
	while (heap.count && goes_on) {
		struct sync_step *step = heap.items[0].next++;

		step->path = heap.items[0].collector->paths.items[step->path].shared;
		step->is_selected = is_selected(delivery, step);
		goes_on = delivery->visit(delivery->context, step);
		if (heap.items[0].next == heap.items[0].end)
			heap.items[0] = heap.items[--heap.count];
		settle_run(heap.items, heap.count, 0);
	}
	return goes_on;
}

struct chunk_events {
	uint64_t time, events;
};

static void plan_windows(const struct catalog *catalog, struct time_span span,
			 struct time_spans *out)
{
	auto_vec VEC(struct chunk_events) chunks = {};
	uint64_t events = 0;

	vec_for_each(task, &catalog->tasks)
		vec_for_each(chunk, &task->chunks)
			vec_push(&chunks, { chunk->index.first_time, chunk->index.events });
	sort_by_leading_key(chunks.items, chunks.count, sizeof(*chunks.items));
	vec_push(out, span);
	vec_for_each(chunk, &chunks) {
		if (chunk->time < span.from || (span.until && chunk->time > span.until))
			continue;
		if (events >= EVENTS_IN_WINDOW && chunk->time > vec_last(out).from + 1) {
			vec_last(out).until = chunk->time - 1;
			vec_push(out, { chunk->time, span.until });
			events = 0;
		}
		events += chunk->events;
	}
}

static bool watch_window(void *context, uint64_t done, uint64_t total)
{
	struct window_watcher *watcher = context;
	uint64_t part = MIN(done * WATCHED_STEPS / MAX(total, 1), WATCHED_STEPS - 1);

	watcher->is_cancelled |= watcher->outer->watch &&
				 !watcher->outer->watch(watcher->outer->context,
							watcher->index * WATCHED_STEPS + part,
							watcher->count * WATCHED_STEPS);
	return !watcher->is_cancelled;
}

static void select_in_window(const struct recording *recording, struct walk_options options,
			     const struct walk_options *window, struct map *out)
{
	options.from = MAX(options.from, window->from);
	options.until = MIN(options.until ?: window->until, window->until ?: options.until);
	options.wants_sync_events = options.outside_events = true;
	options.no_events = options.of_samples = false;
	options.watcher = window->watcher;
	options.losses = NULL;
	map_free(out);
	if (!options.until || options.from <= options.until)
		walk(recording, &options, select_event, out);
}

static uint8_t *list_actions(const struct catalog *catalog)
{
	uint8_t *actions = xmalloc(catalog->events.count + 1);

	for (size_t id = 0; id < catalog->events.count; id++) {
		const struct event_type *type = &catalog->events.items[id];

		actions[id] = type->role != EVENT_SYNC                 ? NO_ACTION
			      : !strcmp(type->name, EVENT_NAME_WAKING) ? SYNC_WAKING
			      : !strcmp(type->name, EVENT_NAME_WOKEN)  ? SYNC_WOKEN
								       : 0;
	}
	return actions;
}

void sync_stream_read(struct sync_stream *stream, const struct recording *recording,
		      const struct walk_options *options, sync_visitor *visit, void *context)
{
	auto_free uint8_t *actions = list_actions(&recording->catalog);
	auto_vec struct time_spans windows = {};
	auto_cleanup(map_free) struct map selected = {};
	bool filters = options->rules && !filter_rules_keep_all(options->rules), goes_on = true;
	const struct delivery delivery = { options, filters ? &selected : NULL, visit, context };
	size_t count = walk_thread_count(recording);
	struct collector collectors[WALK_MOST_THREADS];
	void *contexts[WALK_MOST_THREADS];
	struct window_watcher watcher = { .outer = &options->watcher };

	vec_resize(&stream->paths, 1);
	for (size_t i = 0; i < count; i++) {
		collectors[i] = (struct collector){ recording, actions, .shared_count = 1 };
		collectors[i].payloads =
			xcalloc(REMEMBERED_PAYLOADS, sizeof(struct parsed_payload));
		vec_resize(&collectors[i].paths, 1);
		contexts[i] = &collectors[i];
	}
	for (size_t i = 0; i < (stream->spans ? stream->spans->count : 1); i++)
		plan_windows(&recording->catalog,
			     stream->spans ? stream->spans->items[i] : (struct time_span){},
			     &windows);
	for (watcher.count = windows.count; goes_on && watcher.index < windows.count;
	     watcher.index++) {
		const struct time_span *span = &windows.items[watcher.index];
		const struct walk_options window = {
			.from = span->from,
			.until = span->until,
			.outside_events = true,
			.wants_sync_events = true,
			.plain_loop = pass_plain_calls,
			.watcher = { watch_window, &watcher },
			.losses = options->losses,
		};

		if (watcher.index && span[-1].until + 1 < span->from)
			visit(context,
			      &(struct sync_step){ .time = span->from, .action = SYNC_SKIP });
		walk_in_parallel(recording, &window, collect, contexts, count);
		if (filters)
			select_in_window(recording, *options, &window, &selected);
		for (size_t i = 0; i < count; i++)
			share_findings(stream, &collectors[i]);
		goes_on = !watcher.is_cancelled && deliver(&delivery, collectors, count);
	}
	if (options->watcher.watch)
		options->watcher.watch(options->watcher.context, 1, 1);
	for (size_t i = 0; i < count; i++) {
		vec_free(&collectors[i].steps);
		vec_free(&collectors[i].run_starts);
		vec_free(&collectors[i].paths);
		map_free(&collectors[i].path_ids);
		free(collectors[i].payloads);
	}
}

void sync_stream_free(struct sync_stream *stream)
{
	map_for_each(entry, &stream->waker_names)
		free((void *)entry->value);
	map_free(&stream->waker_names);
	map_free(&stream->path_ids);
	vec_free(&stream->paths);
}

bool sync_stream_has_events(const struct recording *recording)
{
	vec_for_each(type, &recording->catalog.events)
		if (type->role == EVENT_SYNC)
			return true;
	return false;
}
