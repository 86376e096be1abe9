#include "recorder/events/rounds.h"

#include "recorder/events/drain.h"

/* Reads what carries no time, so as to see the thread's next event. */
static uint64_t next_time(struct traced_thread *thread, size_t *cells)
{
	*cells += drain_thread(thread, 0);
	return drain_next_time(thread);
}

/* One that is not known yet may have run any goroutine. */
static bool may_lack_threads(const struct tracees *tracees)
{
	return shared_load(&tracees->pool.header->has_news);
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
		if (drain_awaits_goroutine(tracees->threads.items[first], &(uint64_t){ 0 }) &&
		    may_lack_threads(tracees))
			return cells;
		tracees->threads.items[first]->may_run_goroutine = !may_lack_threads(tracees);
		cells += drain_thread(tracees->threads.items[first], second);
		tracees->threads.items[first]->may_run_goroutine = false;
		times[first] = next_time(tracees->threads.items[first], &cells);
	}
}

/* How long before `until` the thread began to run a goroutine, if that is its next event; or 0. */
static int64_t goroutine_age(const struct traced_thread *thread, uint64_t until)
{
	uint64_t ticks;

	return drain_awaits_goroutine(thread, &ticks) ? MAX((int64_t)((until - ticks) << 16), 0)
						      : 0;
}

/*
 * Each thread has been read up to its next such note, or up to now. So the goroutine of the oldest
 * note has no earlier events left. Notes have the clock's own time even where calls have none.
 */
static size_t drain_goroutines(const struct thread_list *threads, uint64_t until)
{
	auto_vec struct thread_list waiting = {};
	auto_vec VEC(int64_t) ages = {};
	size_t cells = 0;

	vec_for_each(thread, threads) {
		if (goroutine_age(*thread, until)) {
			vec_push(&waiting, *thread);
			vec_push(&ages, goroutine_age(*thread, until));
		}
	}
	while (waiting.count) {
		size_t oldest = 0;

		for (size_t i = 1; i < ages.count; i++)
			oldest = ages.items[i] > ages.items[oldest] ? i : oldest;

		struct traced_thread *thread = waiting.items[oldest];

		if (!ages.items[oldest])
			break;
		thread->may_run_goroutine = true;
		cells += drain_thread(thread, thread->tracees->now);

		/* It stays if the note lies past the deadline. */
		if (thread->may_run_goroutine) {
			thread->may_run_goroutine = false;
			break;
		}
		ages.items[oldest] = goroutine_age(thread, until);
	}
	return cells;
}

bool drain_goroutines_of(struct traced_process *process, bool can_wait)
{
	struct tracees *tracees = process->threads.items[0]->tracees;
	uint64_t until = timebase_ticks(&tracees->timebase);
	bool is_go = false;

	vec_for_each(map, &process->image->maps)
		is_go |= map->module->go != NULL;
	if (!is_go)
		return true;
	if (can_wait && may_lack_threads(tracees))
		return false;
	tracees->now = timebase_update(&tracees->timebase);
	vec_for_each(thread, &process->threads)
		drain_thread(*thread, tracees->now);
	drain_goroutines(&process->threads, until);
	return true;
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
	uint64_t ticks = timebase_ticks(&tracees->timebase);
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
	if (!may_lack_threads(tracees))
		cells += drain_goroutines(&tracees->threads, ticks);
	return cells;
}
