#include "recorder/events/goroutines.h"

#include <inttypes.h>

#include "patch/planner.h"
#include "trace/event.h"

struct goroutine {
	struct nesting nesting;
	struct thread_output output;
	struct resumable_frames resumable;
	struct traced_thread *thread; /* that runs it, or NULL */
	uint64_t last_time;           /* while none does */
	enum goroutine_event state;   /* its latest */
	enum goroutine_event suspended_state;
	uint32_t loss_count; /* its process's, when it last ran */
	bool is_flushed;
};

#define for_each_goroutine(goroutine, process)                                                     \
	map_for_each(entry_, &(process)->goroutines)                                               \
		for (struct goroutine * (goroutine) = (struct goroutine *)entry_->value;           \
		     (goroutine); (goroutine) = NULL)

static uint64_t time_of(const struct goroutine *goroutine)
{
	return goroutine->thread ? goroutine->thread->last_time : goroutine->last_time;
}

/* One that has made no traced call is no task. */
static void change_state(struct goroutine *goroutine, struct tracees *tracees,
			 enum goroutine_event state)
{
	static const char *const names[GOROUTINE_EVENTS] = {
		[GOROUTINE_RUNS] = EVENT_NAME_GO_RUN,
		[GOROUTINE_PARKS] = EVENT_NAME_GO_PARK,
		[GOROUTINE_IS_PREEMPTED] = EVENT_NAME_GO_PREEMPT,
	};
	uint32_t *type = &tracees->goroutine_events[state];

	if (state == goroutine->state || !goroutine->output.has_begun ||
	    tracees->timebase.is_untimed || tracees->pipeline->only_counts)
		return;
	*type = *type ?: 1 + catalog_event_id(&tracees->pipeline->catalog, names[state]);
	goroutine->state = state;
	thread_output_add(&goroutine->output,
			  &(struct record){ time_of(goroutine), *type - 1, .kind = RECORD_EVENT });
}

static void leave_thread(struct traced_thread *thread, enum goroutine_event state)
{
	struct goroutine *goroutine = thread->goroutine;

	if (!goroutine)
		return;
	change_state(goroutine, thread->tracees, state);
	goroutine->last_time = thread->last_time;
	goroutine->thread = NULL;
	goroutine->is_flushed = false;
	thread->goroutine = NULL;
	thread->current = &thread->nesting;
}

/* No other thread has a part in its frames. */
static void catch_up(struct nesting *nesting, uint64_t time)
{
	(void)nesting, (void)time;
}

static struct goroutine *find_or_add(struct traced_thread *thread, uint64_t id)
{
	struct traced_process *process = thread->process;
	uint64_t *place = map_insert(&process->goroutines, id);

	if (*place)
		return (struct goroutine *)*place;

	struct goroutine *goroutine = xcalloc(1, sizeof(*goroutine));
	struct task_identity identity = { process->pid, (uint32_t)id, .is_goroutine = true };

	snprintf(identity.name, sizeof(identity.name), "goroutine %" PRIu64, id);
	thread_output_open(&goroutine->output, thread->tracees->pipeline, process->image,
			   &identity);
	goroutine->nesting = (struct nesting){ .output = &goroutine->output,
					       .resumable = &goroutine->resumable,
					       .catch_up = catch_up,
					       .is_of_go = true };
	nesting_start(&goroutine->nesting);
	goroutine->loss_count = process->loss_count;
	*place = (uint64_t)goroutine;
	return goroutine;
}

/* It may have run while events were lost, so its calls are not charged with that time. */
static void follow_losses(struct goroutine *goroutine, const struct traced_thread *thread)
{
	if (goroutine->loss_count == thread->process->loss_count)
		return;
	goroutine->loss_count = thread->process->loss_count;
	change_state(goroutine, thread->tracees, GOROUTINE_RUNS);
	nesting_lose_events(&goroutine->nesting, goroutine->last_time);
}

static void run(struct traced_thread *thread, uint64_t id)
{
	struct goroutine *goroutine = id ? find_or_add(thread, id) : NULL;

	thread->nesting.is_of_go = true;
	if (goroutine == thread->goroutine)
		return;
	leave_thread(thread, GOROUTINE_PARKS);
	if (!goroutine)
		return;
	if (goroutine->thread)
		leave_thread(goroutine->thread, GOROUTINE_PARKS);
	follow_losses(goroutine, thread);
	thread->last_time = MAX(thread->last_time, goroutine->last_time);
	thread->goroutine = goroutine;
	thread->current = &goroutine->nesting;
	thread->runs_goroutines = true;
	goroutine->thread = thread;
	change_state(goroutine, thread->tracees, GOROUTINE_RUNS);
}

static void close_task(struct goroutine *goroutine, uint64_t now)
{
	nesting_end(&goroutine->nesting, goroutine->last_time, false);
	thread_output_close(&goroutine->output, goroutine->last_time,
			    MAX(now, goroutine->last_time));
	resumable_frames_free(&goroutine->resumable);
	free(goroutine);
}

/* runtime.Goexit() leaves frames open. */
static void end(struct traced_thread *thread, uint64_t id)
{
	const uint64_t *known = map_find(&thread->process->goroutines, id);
	struct goroutine *goroutine = known ? (struct goroutine *)*known : NULL;

	if (!goroutine)
		return;
	run(thread, id);
	nesting_unwind_all(&goroutine->nesting, thread->last_time);
	leave_thread(thread, GOROUTINE_RUNS);
	map_remove(&thread->process->goroutines, id);
	close_task(goroutine, thread->tracees->now);
}

static uint32_t id_at(const struct traced_process *process, uint64_t pc)
{
	const struct image_map *map = image_find_map(process->image, process->pid, pc);
	const struct symbol *symbol =
		map && map->module->go ? symbols_find(&map->module->symbols, pc - map->bias) : NULL;

	return symbol ? planner_traced_id(map->module, symbol->address) : 0;
}

static struct event_frame frame_at(const struct payload *payload, size_t index)
{
	struct event_frame frame;

	memcpy(&frame, (const struct event_frame *)payload->data + index, sizeof(frame));
	return frame;
}

/* Calls may have returned while the program was patched anew. */
static void check_frames(struct traced_thread *thread, const struct payload *payload)
{
	size_t count = payload->size / sizeof(struct event_frame), next = 0;
	struct nesting *nesting = thread->current;

	for (size_t i = nesting->open.frames.count; i--;) {
		const struct open_frame *open = &nesting->open.frames.items[i];

		while (next < count && frame_at(payload, next).sp < open->sp)
			next++;
		if (next < count && (frame_at(payload, next).sp != open->sp ||
				     id_at(thread->process, frame_at(payload, next).pc) !=
					     (open->return_word & EVENT_ID_MASK)))
			nesting_lose_return(nesting, open->sp);
	}
}

/* The calls that were in progress when the recorder attached. */
static void adopt_frames(struct traced_thread *thread, const struct payload *payload)
{
	if (!thread->goroutine)
		return;
	if (!nesting_is_empty(thread->current))
		return check_frames(thread, payload);
	for (size_t i = payload->size / sizeof(struct event_frame); i--;) {
		uint32_t id = id_at(thread->process, frame_at(payload, i).pc);

		if (id)
			nesting_adopt(thread->current, id, frame_at(payload, i).sp, true,
				      thread->last_time);
	}
}

void goroutines_take_note(struct traced_thread *thread, enum event_note note, uint64_t sp,
			  const struct payload *payload)
{
	thread->process->loss_count += thread->has_lost_events;
	thread->has_lost_events = false;
	if (note == NOTE_GOROUTINE_RUNS)
		run(thread, sp);
	else if (note == NOTE_GOROUTINE_PARKS)
		leave_thread(thread, sp ? GOROUTINE_IS_PREEMPTED : GOROUTINE_PARKS);
	else if (note == NOTE_GOROUTINE_ENDS)
		end(thread, sp);
	else
		adopt_frames(thread, payload);
}

/* That a thread sleeps between goroutines delays none of them. */
bool goroutines_want_from_kernel(const struct traced_thread *thread, const struct record *record)
{
	const struct catalog_writer *catalog = &thread->tracees->pipeline->catalog;
	bool has_begun = thread->current->output->has_begun;

	if (record->kind != RECORD_EVENT)
		return has_begun;

	enum event_role role = event_role_of(catalog->event_names.items[record->id]);

	if (event_is_switch(role))
		return has_begun && thread->goroutine;
	return role == EVENT_SAMPLE || role == EVENT_IN_CALL || (has_begun && !thread->goroutine);
}

void goroutines_flush(struct traced_process *process)
{
	for_each_goroutine(goroutine, process)
	{
		if (goroutine->is_flushed && !goroutine->thread)
			continue;
		thread_output_store_counts(&goroutine->output, time_of(goroutine));
		thread_output_flush(&goroutine->output);
		vec_shrink(&goroutine->nesting.open.frames);
		goroutine->is_flushed = true;
	}
}

void goroutines_suspend(struct traced_process *process, uint64_t time)
{
	for_each_goroutine(goroutine, process)
	{
		enum goroutine_event state = goroutine->state;

		goroutine->last_time = MAX(goroutine->last_time, time);
		change_state(goroutine, process->threads.items[0]->tracees, GOROUTINE_RUNS);
		nesting_suspend_all(&goroutine->nesting, time_of(goroutine));
		goroutine->suspended_state = state;
	}
}

void goroutines_reopen(struct traced_process *process)
{
	for_each_goroutine(goroutine, process)
	{
		thread_output_restart_filter(&goroutine->output);
		nesting_reopen_all(&goroutine->nesting, FRAME_RESUMED, time_of(goroutine));
		change_state(goroutine, process->threads.items[0]->tracees,
			     goroutine->suspended_state);
		goroutine->is_flushed = false;
	}
}

void goroutines_end_thread(struct traced_thread *thread)
{
	leave_thread(thread, GOROUTINE_RUNS);
}

void goroutines_end_process(struct traced_process *process, uint64_t now)
{
	for_each_goroutine(goroutine, process) close_task(goroutine, now);
	map_free(&process->goroutines);
}
