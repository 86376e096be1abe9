#include "views/text/graph/graph_tasks.h"

#include "analysis/thread_times.h"
#include "utils/map.h"
#include "utils/sort.h"
#include "views/text/causes/process_text.h"

enum task_field {
	TASK_TOTAL,
	TASK_SELF,
	TASK_TID,
	TASK_FIELD_COUNT,
	TASK_PROCESS = TASK_FIELD_COUNT, /* no column: it follows the name */
};

static const char *const names[] = { "total", "self", "tid", "process", NULL };
static const char *const headings[] = { "TOTAL TIME", " SELF TIME", "   TID   " };

const struct field_names graph_task_fields = { names, FIELD_BIT(TASK_PROCESS + 1) - 1,
					       FIELD_BIT(TASK_PROCESS + 1) - 1 };

/* By the id of a thread's first task. */
struct task_node {
	uint32_t parent, first_child, last_child, next_sibling;
	size_t prefix_size; /* of its children's lines */
};

struct ranked_task {
	uint64_t rank;
	const struct task *task;
};

struct task_tree {
	struct output *output;
	const struct catalog *catalog;
	const struct thread_times *times;
	struct task_node *nodes;
	uint32_t fields;
	bool as_json;
	struct bytes prefix;
	const struct recording *recording;
	bool shows_processes, has_root;
};

/* The process whose first thread this is, or NULL. */
static const struct recorded_process *process_led_by(const struct task_tree *tree,
						     const struct task *task)
{
	return task->pid == task->tid ? process_of(tree->catalog, task) : NULL;
}

/* A parent's task may have been added after its children's, if it made no call before them. */
static uint64_t rank_of(const struct task_tree *tree, const struct task *task)
{
	const struct recorded_process *process = process_led_by(tree, task);

	if (!tree->catalog->processes.count)
		return task->announced_rank;
	return process ? MIN(process->start_time, task->start_time) : task->start_time;
}

/* A thread belongs to its process's first, and a child to its parent's. */
static void link_threads(struct task_tree *tree)
{
	auto_vec VEC(struct ranked_task) order = {};
	struct map processes = {};

	catalog_for_each_thread(task, tree->catalog)
		vec_push(&order, { rank_of(tree, task), task });
	sort_by_leading_key(order.items, order.count, sizeof(*order.items));
	vec_for_each(ranked, &order) {
		const struct task *task = ranked->task;
		bool is_process = task->pid == task->tid;
		const struct recorded_process *process = process_led_by(tree, task);
		uint32_t parent_pid = task->parent_pid ?: process ? process->parent_pid : 0;
		const uint64_t *parent = map_find(&processes, is_process ? parent_pid : task->pid);

		tree->nodes[task->thread] =
			(struct task_node){ parent ? (uint32_t)*parent : NO_TASK, NO_TASK, NO_TASK,
					    NO_TASK, 0 };
		if (parent) {
			struct task_node *above = &tree->nodes[*parent];

			if (above->first_child == NO_TASK)
				above->first_child = task->thread;
			else
				tree->nodes[above->last_child].next_sibling = task->thread;
			above->last_child = task->thread;
		}
		if (is_process)
			*map_insert(&processes, task->pid) = task->thread;
	}
	map_free(&processes);
}

/* `id` is NO_TASK for blanks. */
static void begin_line(struct task_tree *tree, uint32_t id)
{
	struct bytes *text = &tree->output->text;

	for (enum task_field field = 0; field < TASK_FIELD_COUNT; field++) {
		if (!(tree->fields & FIELD_BIT(field)))
			continue;
		text_add(text, "  ");
		if (id == NO_TASK)
			text_repeat(text, ' ', strlen(headings[field]));
		else if (field == TASK_TID)
			text_printf(text, "[%7u]", tree->catalog->tasks.items[id].tid);
		else
			output_duration(tree->output, field == TASK_TOTAL ? tree->times[id].total
									  : tree->times[id].on_cpu);
	}
	text_add(text, tree->fields ? " : " : "");
	bytes_add(text, tree->prefix.items, tree->prefix.count);
}

static bool is_process(const struct task_tree *tree, uint32_t id)
{
	return tree->catalog->tasks.items[id].pid == tree->catalog->tasks.items[id].tid;
}

static void print_line(struct task_tree *tree, uint32_t id, bool follows_process)
{
	const struct task *task = &tree->catalog->tasks.items[id];
	struct bytes *text = &tree->output->text;
	struct task_node *nodes = &tree->nodes[id];
	bool is_child = nodes->parent != NO_TASK;

	tree->prefix.count = is_child ? tree->nodes[nodes->parent].prefix_size : 0;
	if (is_child && (follows_process || is_process(tree, id))) {
		begin_line(tree, NO_TASK);
		text_add(text, is_process(tree, id) ? " |    \n" : " | \n");
	}
	begin_line(tree, id);
	if (is_child) {
		text_add(text, is_process(tree, id) ? " +----" : " +-");
		text_add(&tree->prefix, nodes->next_sibling != NO_TASK ? " |    " : "      ");
	}
	nodes->prefix_size = tree->prefix.count;
	output_foreign(tree->output, catalog_last_task(tree->catalog, task)->name);
	if (tree->shows_processes && process_led_by(tree, task)) {
		size_t start = text->count;

		text_add(text, " (");
		process_facts_text(text, tree->recording, process_led_by(tree, task));
		text_add(text, "): ");
		process_command_text(text, tree->catalog, process_led_by(tree, task));
		output_protect_from(tree->output, start);
	}
	output_end_line(tree->output);
}

static void begin_json(struct task_tree *tree, uint32_t id, bool is_first)
{
	const struct task *task = &tree->catalog->tasks.items[id];
	struct bytes *text = &tree->output->text;

	text_printf(text, "%s\n{\"tid\": %u, \"pid\": %u, \"total_ns\": ", is_first ? "" : ",",
		    task->tid, task->pid);
	output_nanoseconds(tree->output, tree->times[id].total, "null");
	text_add(text, ", \"self_ns\": ");
	output_nanoseconds(tree->output, tree->times[id].on_cpu, "null");
	text_add(text, ", \"name\": ");
	text_add_json(text, catalog_last_task(tree->catalog, task)->name);
	if (process_led_by(tree, task))
		process_json_members(text, tree->recording, process_led_by(tree, task));
	text_add(text, ", \"children\": [");
	output_flush_if_full(tree->output);
}

static void print_descendants(struct task_tree *tree, uint32_t root)
{
	uint32_t id = root, above = NO_TASK;

	for (;;) {
		if (tree->as_json)
			begin_json(tree, id, id == root ? !tree->has_root : above == NO_TASK);
		else
			print_line(tree, id, above != NO_TASK && is_process(tree, above));
		tree->has_root = true;
		above = NO_TASK;
		if (tree->nodes[id].first_child != NO_TASK) {
			id = tree->nodes[id].first_child;
			continue;
		}
		for (;; id = tree->nodes[id].parent) {
			text_add(&tree->output->text, tree->as_json ? "]}" : "");
			if (id == root)
				return;
			if (tree->nodes[id].next_sibling != NO_TASK)
				break;
		}
		above = id;
		id = tree->nodes[id].next_sibling;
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
	auto_free struct task_node *nodes = xcalloc(catalog->tasks.count + 1, sizeof(*nodes));
	struct task_tree tree = { output,
				  catalog,
				  times,
				  nodes,
				  fields & ~FIELD_BIT(TASK_PROCESS),
				  as_json,
				  .recording = recording,
				  .shows_processes = fields & FIELD_BIT(TASK_PROCESS) };

	link_threads(&tree);
	if (as_json)
		text_add(&output->text, "{\"tasks\": [");
	else
		print_header(&output->text, tree.fields);
	catalog_for_each_thread(task, catalog) {
		if (nodes[task->thread].parent == NO_TASK)
			print_descendants(&tree, task->thread);
	}
	text_add(&output->text, as_json ? "]}\n" : "\n");
	vec_free(&tree.prefix);
}
