#include "recorder/events/counters.h"

#include "recorder/events/tracees.h"
#include "recorder/events/untimed.h"

#define PERIOD_NS (100 * NS_PER_MS)
#define SHORT_PERIOD_NS (20 * NS_PER_MS)

/* A budget must hear sooner of so many cells, which cost the program about 2 ms. */
#define CELLS_TO_HURRY 200000

/* Of the time that a collection takes: with many threads and functions, the period grows. */
#define LEAST_PAUSE_FACTOR 20

/* A counts event lies this far in the past, so that it does not delay an event yet to be read. */
#define EVENT_LAG_NS (10 * NS_PER_MS)

bool counters_add_page(struct traced_thread *thread, uint64_t note)
{
	struct tracees *tracees = thread->tracees;
	uint32_t block = (uint32_t)note, page = (uint32_t)(note >> 32);

	if (!tracees->counters.per_function || page >= COUNTER_PAGES ||
	    !shared_pool_has(&tracees->pool, block) || !shared_pool_claim(&tracees->pool, block))
		return false;
	vec_push(&thread->counters.pages, { block, page * BLOCK_COUNTERS, .seen = {} });
	tracees->counters.block_count++;
	return true;
}

/* A payload may look like a call, which an estimate can bear. */
void counters_tally_timed(struct traced_thread *thread, const struct event *cells, size_t count)
{
	size_t id_count = thread->tracees->pipeline->table.functions.count;

	vec_resize(&thread->counters.timed, id_count);
	for (const struct event *event = cells; event < cells + count; event++) {
		uint32_t word = shared_load(&event->word), id = word & EVENT_ID_MASK;
		enum event_kind kind = event_kind_of(word);

		if (id < id_count)
			thread->counters.timed.items[id] +=
				(kind != EVENT_RETURN && kind < EVENT_NOTE) ||
				kind == EVENT_INTERPRETED_CALL;
	}
}

static struct function_load *load_of(struct tracees *tracees, size_t id)
{
	struct load *load = &tracees->counters.load;

	vec_resize(&load->functions, tracees->pipeline->table.functions.count);
	return &load->functions.items[id];
}

static void read_page(struct traced_thread *thread, struct counter_page *page)
{
	struct tracees *tracees = thread->tracees;
	const struct function_table *table = &tracees->pipeline->table;
	const uint64_t *values = shared_pool_block(&tracees->pool, page->block)->counters;
	unsigned per_function = tracees->counters.per_function;
	size_t used = table->functions.count * per_function;

	vec_resize(&page->seen, MIN(used - MIN(page->first, used), BLOCK_COUNTERS));
	for (uint32_t i = 0; i < page->seen.count; i++) {
		uint64_t value = __atomic_load_n(&values[i], __ATOMIC_RELAXED);

		if (likely(value == page->seen.items[i]))
			continue;

		uint64_t calls = value - page->seen.items[i];
		uint32_t id = (page->first + i) / per_function;
		bool is_hidden = (page->first + i) % per_function;

		page->seen.items[i] = value;
		if (calls > value || !function_table_has(table, id)) {
			tracees->nonsense_count++;
			continue;
		}
		if (!is_hidden && untimed_takes_counts(tracees->pipeline, id, tracees->now))
			thread_output_count(&thread->output, id, calls);
		if (tracees->counters.wants_load)
			*(is_hidden ? &load_of(tracees, id)->hidden
				    : &load_of(tracees, id)->counted) += calls;
	}
}

static void collect_thread(struct traced_thread *thread, uint64_t time)
{
	struct tracees *tracees = thread->tracees;
	struct thread_counters *counters = &thread->counters;

	for (size_t i = 0; !tracees->counters.is_frozen && i < counters->pages.count; i++)
		read_page(thread, &counters->pages.items[i]);
	for (size_t id = 0; id < counters->timed.count; id++)
		if (counters->timed.items[id])
			load_of(tracees, id)->timed += counters->timed.items[id];
	counters->timed.count = 0;
	if (thread_output_store_counts(&thread->output, time))
		traced_thread_advance(thread, time);
}

/* False once it has gone. */
static bool read_cpu_clock(const struct tracees *tracees, struct traced_process *process,
			   uint64_t *gained_ns)
{
	clockid_t clock;
	uint64_t ns;

	if (clock_getcpuclockid(traced_process_host_pid(process), &clock) ||
	    !(ns = clock_ns(clock)))
		return false;
	*gained_ns = ns - MIN(process->cpu_ns, ns);
	process->cpu_ns = ns;
	process->cpu_read_at = tracees->now;
	return true;
}

void counters_collect(struct tracees *tracees)
{
	struct counters *counters = &tracees->counters;

	if (!counters->per_function)
		return;

	uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID), gained_ns;
	uint64_t time = MIN(tracees->now - EVENT_LAG_NS, tracees->deadline);

	vec_for_each(thread, &tracees->threads)
		collect_thread(*thread, MAX(time, (*thread)->last_time));
	vec_for_each(process, &tracees->processes)
		if (counters->wants_load && read_cpu_clock(tracees, *process, &gained_ns))
			counters->load.cpu_ns += gained_ns;
	counters->collected_at = tracees->now;
	counters->collection_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	counters->cells_since = 0;
}

bool counters_collect_if_due(struct tracees *tracees, size_t cells)
{
	struct counters *counters = &tracees->counters;
	uint64_t pause = tracees->now - counters->collected_at;

	counters->cells_since += counters->wants_load ? cells : 0;
	if (!counters->per_function || counters->is_frozen ||
	    pause < LEAST_PAUSE_FACTOR * counters->collection_ns ||
	    (pause < (counters->is_watched ? SHORT_PERIOD_NS : PERIOD_NS) &&
	     counters->cells_since < CELLS_TO_HURRY))
		return false;
	counters_collect(tracees);
	return true;
}

void counters_end_thread(struct traced_thread *thread)
{
	struct tracees *tracees = thread->tracees;

	collect_thread(thread, thread->last_time);
	vec_for_each(page, &thread->counters.pages) {
		shared_pool_release(&tracees->pool, page->block,
				    BLOCK_HEADER_SIZE + page->seen.count * sizeof(uint64_t));
		vec_free(&page->seen);
	}
	tracees->counters.block_count -= thread->counters.pages.count;
	vec_free(&thread->counters.pages);
	vec_free(&thread->counters.timed);
}

void counters_begin_process(struct tracees *tracees, struct traced_process *process)
{
	uint64_t before_ns;

	process->cpu_read_at = tracees->now;
	if (tracees->counters.wants_load)
		read_cpu_clock(tracees, process, &before_ns);
}

/* One whose clock has gone with it is taken to have been busy until its last event. */
void counters_end_process(struct tracees *tracees, struct traced_process *process, uint64_t time)
{
	uint64_t gained_ns = time - MIN(process->cpu_read_at, time);

	if (!tracees->counters.wants_load)
		return;
	read_cpu_clock(tracees, process, &gained_ns);
	tracees->counters.load.cpu_ns += gained_ns;
}
