/* tracees: the images, processes and threads that are being traced, and what they share. */
#pragma once

#include "recorder/causes/crash_stack.h"
#include "recorder/causes/lock_notes.h"
#include "recorder/causes/processes.h"
#include "recorder/events/counters.h"
#include "recorder/events/interpreted_frames.h"
#include "recorder/events/shared_pool.h"
#include "recorder/events/signal_triggers.h"
#include "recorder/events/timebase.h"
#include "recorder/events/workers.h"
#include "recorder/kernel/kernel.h"

#define FORKS_REMEMBERED 256

struct thread_list {
	struct traced_thread **items;
	size_t count, capacity;
};

struct traced_process {
	struct image *image;
	uint32_t pid, parent_pid; /* the latter is 0 unless it was forked */
	bool has_foreign_ids;
	struct resumable_frames resumable;
	struct thread_list threads;
	struct map goroutines;        /* by id; see goroutines.h */
	uint32_t loss_count;          /* grows at both ends of each loss of events */
	bool has_expected;            /* threads */
	uint64_t cpu_ns, cpu_read_at; /* for the load */
};

/* Cells that were stepped over, and that their writer may yet fill. */
struct hole {
	uint32_t block;
	uint16_t first, count;
};

struct traced_thread {
	struct nesting nesting; /* first, for its catch_up */
	struct thread_output output;
	struct nesting *current; /* where its events go: `nesting`, or that of `goroutine` */
	struct goroutine *goroutine;
	bool runs_goroutines, has_lost_events; /* the second since its last note of one */
	bool may_run_goroutine;                /* it is the turn of its next NOTE_GOROUTINE_RUNS */
	struct held_event held;
	struct kernel_queue *queue; /* or NULL */
	uint64_t last_time;
	uint32_t block, cell; /* the next to read */
	bool is_being_read, has_ended;
	bool is_expected; /* its block is the recorder's own, and its first is yet to come */
	uint64_t ticket;
	VEC(struct hole) holes;
	struct thread_counters counters;
	struct crash_memory crash_memory;

	/* Of the event before `cell`, or 0; and the limit of time under which that was read. */
	uint32_t last_word;
	uint64_t read_until;

	char *exec_path; /* of an exec that is its last event so far */
	uint64_t exec_time;
	enum exec_obstacle exec_obstacle;
	uint64_t next_check, unflushed_since;

	struct traced_process *process;
	struct tracees *tracees;
};

/* The frames that a child starts in. */
struct fork_note {
	uint32_t pid;
	uint64_t ticket, time;
	struct open_frames open;
};

enum goroutine_event {
	GOROUTINE_RUNS,
	GOROUTINE_PARKS,
	GOROUTINE_IS_PREEMPTED,
	GOROUTINE_EVENTS
};

struct tracees {
	struct shared_pool pool;
	struct timebase timebase;
	struct pipeline *pipeline;
	struct notices *notices;
	struct kernel *kernel;
	const struct signal_triggers *signals;
	bool keeps_order;       /* one thread's events may switch tracing for all */
	bool wants_sleep_early; /* as in struct sink */
	bool closes_unseen;     /* -e */
	bool is_attached;
	bool has_retractions; /* short calls may take their entries back */
	bool has_unpatched_modules;
	uint64_t deadline; /* later events are not read */

	VEC(struct image *) images;
	uint32_t image_count;
	VEC(struct traced_process *) processes;
	struct thread_list threads;
	struct workers workers;
	struct counters counters;
	struct process_log process_log;
	struct places places;
	struct lock_notes lock_notes;
	const char *runtime_path;            /* of libmcount, or NULL */
	uint32_t wait_event, wait_end_event; /* types in the recording, once they are needed */
	bool has_wait_events;
	uint32_t goroutine_events[GOROUTINE_EVENTS]; /* 1 + such a type, or 0 */
	uint64_t goroutines_flushed_at;
	size_t hole_count;
	uint64_t cells_read; /* for diagnostics */
	struct fork_note forks[FORKS_REMEMBERED];
	size_t fork_count;
	unsigned catch_up_depth;
	uint64_t now;
	uint64_t nonsense_count; /* of what the program can only have scribbled */
};

/* Zero while it is unknown. */
static inline struct call_cost tracees_call_cost(const struct tracees *tracees)
{
	return timebase_call_cost(&tracees->timebase, tracees->pool.header->cost,
				  tracees->closes_unseen);
}

/* For one in another pid namespace, only the first process of its image is known. */
static inline pid_t traced_process_host_pid(const struct traced_process *process)
{
	return process->has_foreign_ids ? process->image->host_pid : (pid_t)process->pid;
}

/* For a record that the thread has not written itself, and that so does not end its exec. */
static inline void traced_thread_advance(struct traced_thread *thread, uint64_t time)
{
	if (thread->exec_time == thread->last_time)
		thread->exec_time = time;
	thread->last_time = time;
	thread->unflushed_since = thread->unflushed_since ?: thread->tracees->now;
}
