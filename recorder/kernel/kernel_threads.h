/*
 * kernel_threads: a queue for each thread that the kernel reports on.
 *
 * A thread that makes calls is claimed, and whoever reads those delivers its items. One that
 * makes none becomes a task of the recording here, if it has samples or tracepoints.
 */
#pragma once

#include "recorder/events/thread_output.h"
#include "recorder/kernel/kernel_queue.h"

struct kernel_thread {
	struct kernel_queue queue; /* first, so that a claim can be given back */
	struct task_identity identity;
	struct image image; /* only its session counts */
	struct thread_output *own_output;
	uint64_t own_time;
	bool is_claimed, has_ended;
};

/* Zero, with a pipeline, is empty. */
struct kernel_threads {
	struct pipeline *pipeline;
	struct map by_tid;
};

/* Makes it if need be. */
struct kernel_thread *kernel_threads_get(struct kernel_threads *threads, uint32_t pid,
					 uint32_t tid);

/* A new thread has the name and the session of the process that made it. */
void kernel_threads_add_child(struct kernel_threads *threads, uint32_t pid, uint32_t tid,
			      uint32_t parent_pid);

/* NULL if it is claimed already. */
struct kernel_queue *kernel_threads_claim(struct kernel_threads *threads, uint32_t pid,
					  uint32_t tid);
void kernel_threads_give_back(struct kernel_queue *queue);

/* Stores the items from before `time` of threads that nobody has claimed, and frees the ended. */
void kernel_threads_sweep(struct kernel_threads *threads, uint64_t time);

/* Sweeps for the last time. */
void kernel_threads_finish(struct kernel_threads *threads);
