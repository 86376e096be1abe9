#include "recorder/events/rounds.h"

#include "recorder/events/drain.h"

/* Reads what carries no time, so as to see the thread's next event. */
static uint64_t next_time(struct traced_thread *thread, size_t *cells)
{
	*cells += drain_thread(thread, 0);
	return drain_next_time(thread);
}

static size_t drain_in_order(struct tracees *tracees)
{
	size_t count = tracees->threads.count, cells = 0;
	auto_free uint64_t *times = xcalloc(count + 1, sizeof(*times));

	for (size_t i = 0; i < count; i++)
		times[i] = next_time(tracees->threads.items[i], &cells);
	for (times[count] = NO_NEXT_TIME;;) {
		size_t first = count;
		uint64_t second = tracees->now;

		for (size_t i = 0; i < count; i++) {
			second = MIN(second, MAX(times[i], times[first]));
			first = times[i] < times[first] ? i : first;
		}
		if (times[first] > MIN(tracees->now, tracees->deadline))
			return cells;
		cells += drain_thread(tracees->threads.items[first], second);
		times[first] = next_time(tracees->threads.items[first], &cells);
	}
}

static bool can_share(const struct tracees *tracees)
{
	bool can = !tracees->keeps_order && !tracees->pipeline->cull.pool;

	vec_for_each(sink, &tracees->pipeline->catalog.sinks)
		can &= (*sink)->takes_threads;
	return can;
}

static size_t work_on(void *threads, size_t index)
{
	struct traced_thread *thread = ((struct thread_list *)threads)->items[index];

	return drain_in_worker(thread, thread->tracees->now);
}

static size_t drain_by_workers(struct tracees *tracees)
{
	auto_vec struct thread_list busy = {};

	vec_for_each(thread, &tracees->threads)
		if (drain_has_backlog(*thread))
			vec_push(&busy, *thread);
	kernel_catch_up(tracees->kernel, tracees->now);

	size_t cells = workers_run(&tracees->workers, work_on, &busy, busy.count);

	tracees->cells_read += cells;
	return cells;
}

size_t drain_all(struct tracees *tracees)
{
	size_t cells = 0;

	tracees->now = timebase_update(&tracees->timebase);
	while (tracees->has_retractions &&
	       clock_ns(tracees->timebase.clock) - tracees->now < RETRACTION_LAG_NS)
		continue;
	catalog_follow_table(&tracees->pipeline->catalog);
	if (tracees->pipeline->cull.pool)
		cull_note_call_cost(&tracees->pipeline->cull,
				    call_cost_ns(tracees_call_cost(tracees)));
	if (can_share(tracees) && workers_are_wanted(&tracees->workers, tracees->threads.count))
		cells = drain_by_workers(tracees);
	else if (tracees->keeps_order && tracees->threads.count > 1)
		cells = drain_in_order(tracees);
	vec_for_each(thread, &tracees->threads)
		cells += drain_thread(*thread, tracees->now);
	return cells;
}
