#include "views/export/html/page_threads.h"

#include <inttypes.h>

#include "analysis/longest_calls.h"
#include "utils/sort.h"

#define MOST_THREADS 64
#define SLOWEST_OF_FUNCTION 5
#define LONGEST_VALUE 120

/* The threads share each of these. */
#define MOST_NODES 50000
#define MOST_ROWS 20000
#define MOST_CALLS 20000

struct ranked_thread {
	uint64_t key;
	uint64_t first_task;
};

struct chosen_threads {
	VEC(struct ranked_thread) list; /* in the order in which they began */
	uint32_t *of_tasks;             /* from 1, or 0 */
	size_t omitted;
};

static void choose_threads(const struct export_job *job, struct chosen_threads *out)
{
	const struct catalog *catalog = &job->recording->catalog;
	auto_free uint64_t *records = xcalloc(catalog->tasks.count + 1, sizeof(*records));

	for (size_t id = 0; id < catalog->tasks.count; id++) {
		const struct task *task = &catalog->tasks.items[id];

		vec_for_each(chunk, &task->chunks)
			records[task->thread] +=
				!job->walk.wanted_tasks || job->walk.wanted_tasks[id]
					? chunk->index.records
					: 0;
	}
	for (size_t id = 0; id < catalog->tasks.count; id++) {
		if (records[id])
			vec_push(&out->list, { ~records[id], id });
	}
	sort_by_leading_key(out->list.items, out->list.count, sizeof(*out->list.items));
	out->omitted = out->list.count - MIN(out->list.count, MOST_THREADS);
	out->list.count -= out->omitted;
	vec_for_each(thread, &out->list)
		thread->key = thread->first_task;
	sort_by_leading_key(out->list.items, out->list.count, sizeof(*out->list.items));
	out->of_tasks = xcalloc(catalog->tasks.count + 1, sizeof(*out->of_tasks));
	for (uint32_t i = 0; i < out->list.count; i++)
		out->of_tasks[out->list.items[i].first_task] = i + 1;
	for (size_t id = 0; id < catalog->tasks.count; id++)
		out->of_tasks[id] = out->of_tasks[catalog->tasks.items[id].thread];
}

/* Each is thread, row, depth, start and duration, and then perhaps arguments and result. */
static void add_calls(struct page_data *page, const struct kept_calls *calls)
{
	uint64_t origin = page->job->recording->first_time;
	const char *separator = "";

	text_add_char(page->text, '[');
	vec_for_each(call, calls) {
		if (!page_row_of(page, call->function))
			continue;
		text_printf(page->text, "%s[%u,%u,%u,%" PRIu64 ",%" PRIu64, separator, call->thread,
			    page_row_of(page, call->function), call->depth,
			    call->start - MIN(origin, call->start), call->duration);
		for (int i = 0; i < (call->result ? 2 : !!call->arguments); i++) {
			text_add_char(page->text, ',');
			page_add_string(page, (i ? call->result : call->arguments) ?: "", SIZE_MAX);
		}
		text_add_char(page->text, ']');
		separator = ",\n";
		output_flush_if_full(&page->job->output);
	}
	text_add_char(page->text, ']');
}

static void add_profile(struct page_data *page, const struct chosen_threads *threads,
			uint32_t index)
{
	size_t task_count = page->job->recording->catalog.tasks.count;
	auto_free bool *wanted = xcalloc(task_count, sizeof(*wanted));
	struct walk_options walk = page->job->walk;

	for (size_t id = 0; id < task_count; id++)
		wanted[id] = threads->of_tasks[id] == index + 1;
	walk.wanted_tasks = wanted;
	page_add_rows(page, &walk, MOST_ROWS / threads->list.count);
	page_add_nodes(page, &walk, MOST_NODES / threads->list.count, false);
}

static void add_thread(struct page_data *page, const struct chosen_threads *threads, uint32_t index,
		       const struct kept_calls *calls)
{
	const struct catalog *catalog = &page->job->recording->catalog;
	const struct task *task = &catalog->tasks.items[threads->list.items[index].first_task];

	text_printf(page->text, "%s{\"tid\":%u,\"name\":", index ? ",\n" : "", task->tid);
	page_add_string(page, catalog_last_task(catalog, task)->name, PAGE_LONGEST_TEXT);
	text_add_char(page->text, ',');
	if (threads->list.count > 1)
		add_profile(page, threads, index);
	text_printf(page->text,
		    "\"longestDropped\":%" PRIu64 ",\"calls\":", calls->longest_dropped);
	add_calls(page, calls);
	text_add_char(page->text, '}');
}

void page_add_threads(struct page_data *page)
{
	const struct export_job *job = page->job;
	struct chosen_threads threads = {};
	struct longest_calls calls;

	choose_threads(job, &threads);
	longest_calls_collect(
		job->recording, &job->walk,
		&(struct longest_calls_options){ threads.of_tasks, threads.list.count,
						 MOST_CALLS / MAX(threads.list.count, 1),
						 page->has_slowest_calls, SLOWEST_OF_FUNCTION,
						 job->no_args ? 0 : LONGEST_VALUE },
		&calls);
	text_printf(page->text, "\"omittedThreads\":%zu,\"threads\":[", threads.omitted);
	for (uint32_t i = 0; i < threads.list.count; i++)
		add_thread(page, &threads, i, &calls.of_threads[i]);
	text_add(page->text, "],\n\"slowest\":");
	add_calls(page, &calls.of_functions);
	text_add(page->text, ",\n");
	longest_calls_free(&calls);
	vec_free(&threads.list);
	free(threads.of_tasks);
}
