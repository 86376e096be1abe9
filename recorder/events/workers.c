#include "recorder/events/workers.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <semaphore.h>

#include "utils/clock.h"
#include "utils/log.h"
#include "utils/thread.h"

#define MEASURE_EVERY_NS (10 * NS_PER_MS)

/* One more is wanted once each has been busy for this part of the time. */
#define BUSY_PERCENT 70

struct worker {
	struct workers *workers;
	pthread_t thread;
	sem_t may_begin,
		has_ended; /* posting the one publishes the job, and the other its effects */
	size_t latest_cells;
	uint64_t cells, cpu_ns;
};

static unsigned count_cpus(void)
{
	cpu_set_t allowed;

	return sched_getaffinity(0, sizeof(allowed), &allowed) ? MOST_WORKERS
							       : (unsigned)CPU_COUNT(&allowed);
}

static void measure_load(struct workers *workers)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC), elapsed = now - workers->measured_at;

	if (elapsed < MEASURE_EVERY_NS)
		return;

	uint64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	uint64_t busy = (cpu_ns - workers->cpu_ns) * 100 / BUSY_PERCENT / elapsed;

	workers->wanted = busy ? (unsigned)MIN(busy + 1, MIN(count_cpus(), MOST_WORKERS)) : 1;
	workers->measured_at = now;
	workers->cpu_ns = cpu_ns;
}

bool workers_are_wanted(struct workers *workers, size_t thread_count)
{
	if (workers->fixed_count) {
		workers->wanted = workers->fixed_count;
		return true;
	}
	if (thread_count < 2)
		return false;
	measure_load(workers);
	return workers->wanted > 1;
}

static void do_jobs(struct worker *worker)
{
	struct workers *workers = worker->workers;
	uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	size_t cells = 0;

	for (size_t index; (index = workers->next_job++) < workers->job_count;)
		cells += workers->job(workers->context, index);
	worker->latest_cells = cells;
	worker->cells += cells;
	worker->cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
}

static void *serve(void *untyped)
{
	struct worker *worker = untyped;

	while (!TEMP_FAILURE_RETRY(sem_wait(&worker->may_begin)) && worker->workers->job) {
		do_jobs(worker);
		sem_post(&worker->has_ended);
	}
	return NULL;
}

static bool add_worker(struct workers *workers)
{
	auto_free struct worker *worker = xcalloc(1, sizeof(*worker));

	worker->workers = workers;
	sem_init(&worker->may_begin, false, 0);
	sem_init(&worker->has_ended, false, 0);
	if (workers->all.count && !thread_start(&worker->thread, serve, worker))
		return false;
	vec_push(&workers->all, take_pointer(worker));
	return true;
}

size_t workers_run(struct workers *workers, worker_job *job, void *context, size_t count)
{
	size_t used = MIN(workers->wanted, count), cells = 0;

	while (workers->all.count < used && add_worker(workers))
		continue;
	used = MIN(used, workers->all.count);
	workers->job = job;
	workers->context = context;
	workers->job_count = count;
	workers->next_job = 0;
	for (size_t i = 1; i < used; i++)
		sem_post(&workers->all.items[i]->may_begin);
	for (size_t i = 0; i < used; i++) {
		struct worker *worker = workers->all.items[i];

		if (i)
			TEMP_FAILURE_RETRY(sem_wait(&worker->has_ended));
		else
			do_jobs(worker);
		cells += worker->latest_cells;
	}
	return cells;
}

void workers_stop(struct workers *workers)
{
	workers->job = NULL;
	for (size_t i = 0; i < workers->all.count; i++) {
		auto_free struct worker *worker = workers->all.items[i];

		if (i) {
			sem_post(&worker->may_begin);
			pthread_join(worker->thread, NULL);
		}
		log_debug("workers", 1,
			  "worker %zu read %" PRIu64 " cells in %" PRIu64 " ns of CPU", i + 1,
			  worker->cells, worker->cpu_ns);
	}
	vec_free(&workers->all);
}
