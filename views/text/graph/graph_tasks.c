#include "views/text/graph/graph_tasks.h"

#include "analysis/thread_times.h"
#include "utils/map.h"
#include "utils/sort.h"

enum task_field {
	TASK_TOTAL,
	TASK_SELF,
	TASK_TID,
	TASK_FIELD_COUNT
};

static const char *const names[] = { "total", "self", "tid", NULL };
static const char *const headings[] = { "TOTAL TIME", " SELF TIME", "   TID   " };

const struct field_names graph_task_fields = { names, FIELD_BIT(TASK_FIELD_COUNT) - 1,
					       FIELD_BIT(TASK_FIELD_COUNT) - 1 };

/* By the id of a thread's first task. */
struct kin {
	uint32_t parent, first_child, last_child, next_sibling;
	size_t prefix_size; /* of its children's lines */
};

struct ranked_task {
	uint64_t rank;
	const struct task *task;
};

struct family {
	struct output *output;
	const struct catalog *catalog;
	const struct thread_times *times;
	struct kin *kin;
	uint32_t fields;
	bool as_json;
	struct bytes prefix;
};

/* A thread belongs to its process's first, and a child to its parent's. */
static void link_threads(struct family *family)
{
	auto_vec VEC(struct ranked_task) order = {};
	struct map processes = {};

	catalog_for_each_thread(task, family->catalog)
		vec_push(&order, { task->announced_rank, task });
	sort_by_leading_key(order.items, order.count, sizeof(*order.items));
	vec_for_each(ranked, &order) {
		const struct task *task = ranked->task;
		bool is_process = task->pid == task->tid;
		const uint64_t *parent =
			map_find(&processes, is_process ? task->parent_pid : task->pid);

		family->kin[task->thread] = (struct kin){ parent ? (uint32_t)*parent : NO_TASK,
							  NO_TASK, NO_TASK, NO_TASK, 0 };
		if (parent) {
			struct kin *elder = &family->kin[*parent];

			if (elder->first_child == NO_TASK)
				elder->first_child = task->thread;
			else
				family->kin[elder->last_child].next_sibling = task->thread;
			elder->last_child = task->thread;
		}
		if (is_process)
			*map_insert(&processes, task->pid) = task->thread;
	}
	map_free(&processes);
}

/* `id` is NO_TASK for blanks. */
static void begin_line(struct family *family, uint32_t id)
{
	struct bytes *text = &family->output->text;

	for (enum task_field field = 0; field < TASK_FIELD_COUNT; field++) {
		if (!(family->fields & FIELD_BIT(field)))
			continue;
		text_add(text, "  ");
		if (id == NO_TASK)
			text_repeat(text, ' ', strlen(headings[field]));
		else if (field == TASK_TID)
			text_printf(text, "[%7u]", family->catalog->tasks.items[id].tid);
		else
			output_duration(family->output, field == TASK_TOTAL
								? family->times[id].total
								: family->times[id].on_cpu);
	}
	text_add(text, family->fields ? " : " : "");
	bytes_add(text, family->prefix.items, family->prefix.count);
}

static bool is_process(const struct family *family, uint32_t id)
{
	return family->catalog->tasks.items[id].pid == family->catalog->tasks.items[id].tid;
}

static void print_line(struct family *family, uint32_t id, bool follows_process)
{
	const struct task *task = &family->catalog->tasks.items[id];
	struct bytes *text = &family->output->text;
	struct kin *kin = &family->kin[id];
	bool is_child = kin->parent != NO_TASK;

	family->prefix.count = is_child ? family->kin[kin->parent].prefix_size : 0;
	if (is_child && (follows_process || is_process(family, id))) {
		begin_line(family, NO_TASK);
		text_add(text, is_process(family, id) ? " |    \n" : " | \n");
	}
	begin_line(family, id);
	if (is_child) {
		text_add(text, is_process(family, id) ? " +----" : " +-");
		text_add(&family->prefix, kin->next_sibling != NO_TASK ? " |    " : "      ");
	}
	kin->prefix_size = family->prefix.count;
	output_foreign(family->output, catalog_last_task(family->catalog, task)->name);
	output_end_line(family->output);
}

static void begin_json(struct family *family, uint32_t id, bool is_first)
{
	const struct task *task = &family->catalog->tasks.items[id];
	struct bytes *text = &family->output->text;

	text_printf(text, "%s\n{\"tid\": %u, \"pid\": %u, \"total_ns\": ", is_first ? "" : ",",
		    task->tid, task->pid);
	output_nanoseconds(family->output, family->times[id].total, "null");
	text_add(text, ", \"self_ns\": ");
	output_nanoseconds(family->output, family->times[id].on_cpu, "null");
	text_add(text, ", \"name\": ");
	text_add_json(text, catalog_last_task(family->catalog, task)->name);
	text_add(text, ", \"children\": [");
	output_flush_if_full(family->output);
}

static void print_descendants(struct family *family, uint32_t root)
{
	uint32_t id = root, elder = NO_TASK;

	for (;;) {
		if (family->as_json)
			begin_json(family, id, id == root ? !root : elder == NO_TASK);
		else
			print_line(family, id, elder != NO_TASK && is_process(family, elder));
		elder = NO_TASK;
		if (family->kin[id].first_child != NO_TASK) {
			id = family->kin[id].first_child;
			continue;
		}
		for (;; id = family->kin[id].parent) {
			text_add(&family->output->text, family->as_json ? "]}" : "");
			if (id == root)
				return;
			if (family->kin[id].next_sibling != NO_TASK)
				break;
		}
		elder = id;
		id = family->kin[id].next_sibling;
	}
}

static void print_header(struct bytes *text, uint32_t fields)
{
	const char *separator = "# ";

	text_add(text, "========== TASK GRAPH ==========\n");
	for (enum task_field field = 0; field < TASK_FIELD_COUNT; field++) {
		if (fields & FIELD_BIT(field)) {
			text_printf(text, "%s%s", separator, headings[field]);
			separator = "  ";
		}
	}
	text_add(text, fields ? "   TASK NAME\n" : "");
}

void graph_tasks_print(struct output *output, const struct recording *recording,
		       const struct walk_options *options, uint32_t fields, bool as_json)
{
	const struct catalog *catalog = &recording->catalog;
	auto_free struct thread_times *times =
		thread_times_collect(recording, options, THREAD_FIRST_TO_LAST);
	auto_free struct kin *kin = xcalloc(catalog->tasks.count + 1, sizeof(*kin));
	struct family family = { output, catalog, times, kin, fields, .as_json = as_json };

	link_threads(&family);
	if (as_json)
		text_add(&output->text, "{\"tasks\": [");
	else
		print_header(&output->text, fields);
	catalog_for_each_thread(task, catalog) {
		if (kin[task->thread].parent == NO_TASK)
			print_descendants(&family, task->thread);
	}
	text_add(&output->text, as_json ? "]}\n" : "\n");
	vec_free(&family.prefix);
}
