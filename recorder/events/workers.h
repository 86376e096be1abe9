/*
 * workers: threads that share a list of jobs with the recorder's own thread, which is the first.
 *
 * They are started when first needed, and sleep between lists. Unless their number is fixed, it
 * follows the CPU time that the recorder has used of late, up to the CPUs that it may run on.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "utils/vec.h"

#define MOST_WORKERS 256

/* Returns how many cells it has read. */
typedef size_t worker_job(void *context, size_t index);

/* Zero is ready, and chooses its number by itself. */
struct workers {
	unsigned fixed_count; /* or 0 */
	unsigned wanted;
	uint64_t measured_at, cpu_ns; /* of the whole process, at that time */
	VEC(struct worker *) all;

	worker_job *job;
	void *context;
	size_t job_count;
	atomic_size_t next_job; /* it orders nothing: each worker's semaphores do */
};

/* Whether workers_run() is worth its while, with so many threads to read. */
bool workers_are_wanted(struct workers *workers, size_t thread_count);

/* Runs the job once for each index below `count`, and returns the sum of its results. */
size_t workers_run(struct workers *workers, worker_job *job, void *context, size_t count);

/* Ends the threads. The diagnostics of the domain "workers" say what each has done. */
void workers_stop(struct workers *workers);
