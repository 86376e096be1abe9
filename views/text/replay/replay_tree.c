#include "views/text/replay/replay_tree.h"

#include <inttypes.h>

#include "trace/value.h"

#define DEFAULT_COLUMN_OFFSET 8

struct task_view {
	bool is_seen;
	uint32_t column;
	uint32_t first_indent; /* of a child in uftrace's data, which lacks its callers */
	uint32_t fork_indent;  /* at which the children of its latest fork go on, or 0 */
	/* A record without a line of its own passes on the time of the line before it. */
	uint64_t unprinted_time, printed_time;
	uint64_t last_time; /* of its latest line, or of the last before exec */
};

struct replay_tree {
	struct replay_printer *printer;
	struct task_view *tasks;
	bool *is_fork; /* by function */
	size_t task_count, function_count;
	uint32_t column_count;
	step_visitor *list_open_frame;
	void *context;

	/* An entry waits to see whether its exit is next, so that the two can share a line. */
	bool has_waiting, waiting_is_switch;
	uint32_t waiting_event;
	struct replay_line waiting;
	struct walk_task waiting_task;
	struct bytes waiting_payload, waiting_name;

	/* A call site comes just before the entry that it describes. */
	uint32_t callsite_task;
	struct bytes callsite, waiting_callsite;
};

static uint32_t fork_indent_of(const struct replay_tree *tree, uint32_t pid)
{
	const struct catalog *catalog = &tree->printer->recording->catalog;

	for (size_t id = catalog->tasks.count; id-- > 0;) {
		if (catalog->tasks.items[id].tid == pid && tree->tasks[id].fork_indent)
			return tree->tasks[id].fork_indent;
	}
	return 0;
}

static void meet_task(struct replay_tree *tree, uint32_t id)
{
	const struct replay_options *args = tree->printer->args;
	const struct task *task = recording_task(tree->printer->recording, id);
	struct task_view *view = &tree->tasks[id], *thread = &tree->tasks[task->thread];

	if (args->has_columns && !thread->is_seen)
		thread->column =
			tree->column_count++ * (args->column_offset ?: DEFAULT_COLUMN_OFFSET);
	view->column = thread->column;
	for (uint32_t earlier = task->thread; earlier != id;
	     earlier = recording_task(tree->printer->recording, earlier)->successor)
		view->last_time = tree->tasks[earlier].last_time;
	view->is_seen = thread->is_seen = true;
	if (task->unseen_depth)
		view->first_indent = fork_indent_of(tree, task->parent_pid);
}

static inline void place_line(struct replay_tree *tree, const struct step *step,
			      struct replay_line *line)
{
	struct task_view *view = &tree->tasks[step->task->id];
	uint32_t indent = step->depth;

	if (unlikely(!view->is_seen))
		meet_task(tree, step->task->id);
	if (unlikely(view->first_indent)) {
		uint32_t left =
			recording_task(tree->printer->recording, step->task->id)->unseen_depth -
			step->task->unseen_depth;

		indent += view->first_indent - MIN(left, view->first_indent);
	}
	*line = (struct replay_line){
		.cells = { .time = step->time,
			   .previous_time = step->previous_time == view->unprinted_time
						    ? view->printed_time
						    : step->previous_time,
			   .task = step->task,
			   .place = step->place },
		.payload = step->payload,
		.payload_size = step->payload_size,
		.id = step->id,
		.indent = indent,
		.column = view->column,
		.cause = step->cause,
	};
	line->cells.previous_time = line->cells.previous_time ?: view->last_time;
	view->unprinted_time = 0;
	view->last_time = step->cause == FRAME_INHERITED ? view->last_time : step->time;
}

static void skip_line(struct replay_tree *tree, const struct step *step, uint64_t printed_time)
{
	tree->tasks[step->task->id].unprinted_time = step->time;
	tree->tasks[step->task->id].printed_time = printed_time;
}

static inline bool print_waiting(struct replay_tree *tree)
{
	if (!tree->has_waiting)
		return true;
	tree->has_waiting = false;
	if (likely(!tree->waiting_is_switch))
		return replay_print_entry(tree->printer, &tree->waiting);
	tree->waiting.id = tree->waiting_event;
	tree->waiting.cells.place = NO_FUNCTION;
	return replay_print_event(tree->printer, &tree->waiting);
}

/* What the line points to may change before it is printed. */
static inline void wait_for_exit(struct replay_tree *tree, const struct step *step)
{
	const struct replay_line *line = &tree->waiting;

	tree->has_waiting = true;
	tree->waiting_is_switch = step->is_switch;
	tree->waiting_event = step->event;
	tree->waiting_task = *step->task;
	tree->waiting.cells.task = &tree->waiting_task;
	if (unlikely(line->payload_size)) {
		tree->waiting_payload.count = 0;
		bytes_add(&tree->waiting_payload, line->payload, line->payload_size);
		tree->waiting.payload = tree->waiting_payload.items;
	}
	if (unlikely(tree->printer->args->fields)) {
		tree->waiting_name.count = 0;
		text_add(&tree->waiting_name, step->task->name);
		tree->waiting_task.name = text_string(&tree->waiting_name);
	}
	if (unlikely(tree->callsite_task == step->task->id)) {
		tree->waiting_callsite.count = 0;
		text_add(&tree->waiting_callsite, text_string(&tree->callsite));
		tree->waiting.callsite = text_string(&tree->waiting_callsite);
		tree->callsite_task = NO_TASK;
	}
}

static void print_backtrace(struct replay_tree *tree, const struct step *step,
			    struct replay_line line)
{
	line.cells.is_backtrace = true;
	line.indent = line.column = 0;
	for (uint32_t level = 0; level < step->frame->level; level++) {
		line.cells.place = step_open_function(step, level);

		auto_free char *text =
			xasprintf("[%2u] %s", level,
				  function_safe_name(recording_function(tree->printer->recording,
									line.cells.place)));

		replay_print_remark(tree->printer, &line, text, COLOR_GRAY);
	}
}

static inline bool take_entry(struct replay_tree *tree, const struct step *step)
{
	const struct filter_table *rules = tree->printer->rules;
	const struct replay_line *line = &tree->waiting;
	bool goes_on = print_waiting(tree);

	place_line(tree, step, &tree->waiting);
	if (unlikely(step->cause == FRAME_INHERITED)) {
		skip_line(tree, step, line->cells.previous_time);
		return goes_on;
	}
	if (unlikely(rules->flags & ACTION_BACKTRACE) && !step->is_switch &&
	    (filter_rule_of(rules, step->id)->flags & ACTION_BACKTRACE))
		print_backtrace(tree, step, *line);
	if (unlikely(tree->is_fork[step->id]))
		tree->tasks[step->task->id].fork_indent = line->indent + 1;
	wait_for_exit(tree, step);
	return goes_on && (!tree->printer->args->no_merge || print_waiting(tree));
}

static inline bool take_exit(struct replay_tree *tree, const struct step *step)
{
	struct replay_printer *printer = tree->printer;
	struct replay_line line;

	place_line(tree, step, &line);
	if (unlikely(step->cause == FRAME_INHERITED)) {
		skip_line(tree, step, line.cells.previous_time);
		return print_waiting(tree);
	}
	/* A call that began before the range shows its whole length, where that is known. */
	line.cells.duration =
		printer->recording->conventions.replay.clips_durations
			? step->times.total
			: step->time - step->frame->entry_time - step->times.total_removed;
	if (tree->has_waiting && tree->waiting_task.id == step->task->id) {
		tree->has_waiting = false;
		tree->waiting.cells.duration = line.cells.duration;
		skip_line(tree, step, tree->waiting.cells.time);
		if (likely(!step->is_switch))
			return replay_print_leaf(printer, &tree->waiting, &line);
		return replay_print_remark(
			printer, &tree->waiting,
			function_safe_name(recording_function(printer->recording, step->id)),
			COLOR_GREEN);
	}
	print_waiting(tree);
	if (likely(!step->is_switch))
		return replay_print_exit(printer, &line);
	line.id = step->event;
	return replay_print_event(printer, &line);
}

static void note_callsite(struct replay_tree *tree, const struct step *step)
{
	struct cursor payload = cursor_over(step->payload, step->payload_size);
	struct value value;

	if (tree->printer->args->no_callsite || !value_next(&payload, &value))
		return;
	tree->callsite_task = step->task->id;
	tree->callsite.count = 0;
	if (value.label)
		text_add_escaped(&tree->callsite, value.label);
	else
		text_printf(&tree->callsite, "%#" PRIx64, value.bits);
}

static bool take_event(struct replay_tree *tree, const struct step *step)
{
	enum event_role role = recording_event(tree->printer->recording, step->id)->role;
	struct replay_line line;

	place_line(tree, step, &line);
	print_waiting(tree);
	if (role == EVENT_CALLSITE) {
		note_callsite(tree, step);
		return true;
	}
	line.cells.place = NO_FUNCTION;
	if (role == EVENT_EXTERNAL)
		line.indent = 0;
	return replay_print_event(tree->printer, &line);
}

static bool take_lost(struct replay_tree *tree, const struct step *step)
{
	auto_free char *text = xasprintf("LOST %u records!!", step->id);
	struct replay_line line;

	place_line(tree, step, &line);
	print_waiting(tree);
	line.cells.place = NO_FUNCTION;
	return replay_print_remark(tree->printer, &line, text, COLOR_RED);
}

static bool take_step(void *context, const struct step *step)
{
	struct replay_tree *tree = context;

	switch (step->kind) {
	case STEP_ENTRY:
		return take_entry(tree, step);
	case STEP_EXIT:
		return take_exit(tree, step);
	case STEP_EVENT:
		return take_event(tree, step);
	case STEP_LOST:
		return take_lost(tree, step);
	case STEP_MUTED:
		return !tree->printer->recording->conventions.replay.splits_at_hidden_events ||
		       print_waiting(tree);
	default:
		return print_waiting(tree) && tree->list_open_frame(tree->context, step);
	}
}

static void follow_catalog(struct replay_tree *tree)
{
	const struct catalog *catalog = &tree->printer->recording->catalog;

	tree->tasks = xreallocarray(tree->tasks, catalog->tasks.count + 1, sizeof(*tree->tasks));
	tree->is_fork = xreallocarray(tree->is_fork, catalog->functions.count + 1, sizeof(bool));
	for (; tree->task_count < catalog->tasks.count; tree->task_count++)
		tree->tasks[tree->task_count] = (struct task_view){};
	for (; tree->function_count < catalog->functions.count; tree->function_count++)
		tree->is_fork[tree->function_count] =
			function_forks(&catalog->functions.items[tree->function_count]);
}

struct replay_tree *replay_tree_new(struct replay_printer *printer)
{
	struct replay_tree *tree = xmalloc(sizeof(*tree));

	*tree = (struct replay_tree){ .printer = printer, .callsite_task = NO_TASK };
	follow_catalog(tree);
	return tree;
}

bool replay_tree_take(void *context, const struct step *step)
{
	struct replay_tree *tree = context;
	const struct catalog *catalog = &tree->printer->recording->catalog;

	if (tree->task_count < catalog->tasks.count ||
	    tree->function_count < catalog->functions.count)
		follow_catalog(tree);
	return take_step(tree, step);
}

void replay_tree_pause(struct replay_tree *tree)
{
	print_waiting(tree);
}

void replay_tree_free(struct replay_tree *tree)
{
	print_waiting(tree);
	free(tree->tasks);
	free(tree->is_fork);
	vec_free(&tree->waiting_payload);
	vec_free(&tree->waiting_name);
	vec_free(&tree->callsite);
	vec_free(&tree->waiting_callsite);
	free(tree);
}

void replay_tree_print(struct replay_printer *printer, const struct walk_options *options,
		       step_visitor *list_open_frame, void *context)
{
	struct replay_tree *tree = replay_tree_new(printer);

	tree->list_open_frame = list_open_frame;
	tree->context = context;
	walk(printer->recording, options, take_step, tree);
	replay_tree_free(tree);
}
