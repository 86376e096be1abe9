#include "recorder/events/notes.h"

#include <sys/wait.h>

#include "recorder/events/goroutines.h"
#include "trace/event.h"

static void remember_fork(struct traced_thread *thread, uint64_t ticket, uint64_t time)
{
	struct tracees *tracees = thread->tracees;
	struct fork_note *note = &tracees->forks[tracees->fork_count++ % FORKS_REMEMBERED];

	open_frames_free(&note->open);
	*note = (struct fork_note){ thread->process->pid, ticket, time, .open = {} };
	open_frames_copy(&note->open, &thread->current->open);
}

/* The process may be elsewhere, or gone, by the time that the path is needed. */
static void remember_exec(struct traced_thread *thread, const struct payload *payload,
			  uint64_t obstacle)
{
	auto_free char *path = xstrndup(payload->data ?: "", payload->size);
	auto_free char *from_there = xasprintf("/proc/%u/cwd/%s", thread->process->pid, path);

	free(thread->exec_path);
	thread->exec_path = *path && *path != '/' ? realpath(from_there, NULL) : NULL;
	if (!thread->exec_path)
		thread->exec_path = take_pointer(path);
	thread->exec_time = thread->last_time;
	thread->exec_obstacle = obstacle < EXEC_OBSTACLES ? obstacle : EXEC_TRACEABLE;
}

static void add_event(struct traced_thread *thread, uint32_t type)
{
	thread_output_add(thread->current->output,
			  &(struct record){ thread->last_time, type, .kind = RECORD_EVENT });
}

/* It takes the place of the context switches that the wait has caused. */
static void take_wait(struct traced_thread *thread, uint64_t end_ticks)
{
	struct tracees *tracees = thread->tracees;
	const struct timebase *timebase = &tracees->timebase;
	uint64_t end = MIN(timebase_ns(timebase, end_ticks), clock_ns(timebase->clock));

	if (timebase->is_untimed || !thread->current->output->has_begun)
		return;
	if (!tracees->has_wait_events) {
		tracees->wait_event =
			catalog_event_id(&tracees->pipeline->catalog, EVENT_NAME_WAIT);
		tracees->wait_end_event =
			catalog_event_id(&tracees->pipeline->catalog, EVENT_NAME_WAIT_END);
		tracees->has_wait_events = true;
	}
	add_event(thread, tracees->wait_event);
	thread->last_time = MAX(MIN(end, tracees->deadline), thread->last_time);
	add_event(thread, tracees->wait_end_event);
	if (thread->queue)
		thread->queue->no_switches_before = end;
}

/* Likewise. The recorder reads on while it answers, so the start has a note of its own. */
static void take_lookup(struct traced_thread *thread, bool begins)
{
	if (thread->queue)
		thread->queue->no_switches_before = begins ? UINT64_MAX : thread->last_time;
	if (!thread->tracees->timebase.is_untimed && thread->current->output->has_begun)
		add_event(thread,
			  catalog_event_id(&thread->tracees->pipeline->catalog,
					   begins ? EVENT_NAME_LOOKUP : EVENT_NAME_WAIT_END));
}

static void take_loss(struct traced_thread *thread, uint64_t count)
{
	thread->process->loss_count++;
	thread->has_lost_events = true;
	nesting_lose_events(thread->current, thread->last_time);
	thread_output_add(thread->current->output,
			  &(struct record){ thread->last_time, (uint32_t)MIN(count, UINT32_MAX),
					    .kind = RECORD_LOST });
}

static bool take_crash(struct traced_thread *thread, const struct payload *payload)
{
	struct tracees *tracees = thread->tracees;
	struct crash_note note;

	if (payload->size != sizeof(note))
		return false;
	memcpy(&note, payload->data, sizeof(note));
	crash_stack_store(&tracees->places, &thread->output, thread->last_time, &note,
			  &thread->crash_memory, tracees->runtime_path);
	crash_memory_free(&thread->crash_memory);
	process_log_end(&tracees->process_log, thread->process->pid, note.signal & 0x7f,
			thread->last_time);
	return true;
}

void notes_take(struct traced_thread *thread, enum event_note note, uint64_t sp,
		const struct payload *payload)
{
	struct event_switch details;
	struct tracees *tracees = thread->tracees;
	char *name = thread->output.identity.name;

	switch (note) {
	case NOTE_JUMP:
		return nesting_jump(thread->current, sp, thread->last_time);
	case NOTE_SWITCH:
		if (payload->size != sizeof(details))
			break;
		memcpy(&details, payload->data, sizeof(details));
		return nesting_switch(thread->current, &details, sp, thread->last_time);
	case NOTE_NO_RETURN:
		return nesting_lose_return(thread->current, sp);
	case NOTE_FORK:
		return sp ? remember_fork(thread, sp, thread->last_time) : (void)0;
	case NOTE_EXEC:
		return remember_exec(thread, payload, sp);
	case NOTE_WAIT:
		return take_wait(thread, sp);
	case NOTE_LOOKUP:
		return take_lookup(thread, sp);
	case NOTE_LOST:
		return take_loss(thread, sp);
	case NOTE_SIGNAL:
		return signal_triggers_fire(tracees->signals, sp, tracees->pipeline->switches,
					    thread->last_time);
	case NOTE_COUNTERS:
		if (!counters_add_page(thread, sp))
			break;
		return;
	case NOTE_GOROUTINE_RUNS ... NOTE_GOROUTINE_FRAMES:
		return goroutines_take_note(thread, note, sp, payload);
	case NOTE_EXIT:
		return process_log_end(&tracees->process_log, thread->process->pid,
				       W_EXITCODE((uint8_t)sp, 0), thread->last_time);
	case NOTE_LOCK:
		if (!lock_notes_take(
			    &tracees->lock_notes, &tracees->places, thread->current->output,
			    traced_process_host_pid(thread->process), thread->last_time, payload))
			break;
		return;
	case NOTE_CRASH_MEMORY:
		return crash_memory_add(&thread->crash_memory, sp, payload);
	case NOTE_CRASH:
		if (!take_crash(thread, payload))
			break;
		return;
	case NOTE_RENAME:
		memset(name, 0, THREAD_NAME_SIZE);
		if (payload->size)
			memcpy(name, payload->data, MIN(payload->size, THREAD_NAME_SIZE));
		return;
	default:
		break;
	}
	tracees->nonsense_count++;
}
