/* calls: every single call, as a tree whose branches are read when they are unfolded. */
#include "analysis/browse/listing.h"
#include "views/tui/figures.h"
#include "views/tui/outline.h"
#include "views/tui/search/match_counter.h"
#include "views/tui/span_line.h"

#define MOST_UNFOLDED 2000
#define NAME_COLUMN (DURATION_WIDTH + 1 + SHARE_WIDTH)

struct node {
	struct branch branch;
	struct span span;
	struct span_values values;
	struct listing *listing; /* while it grows */
};

enum goal {
	GOAL_NONE,
	GOAL_EXPENSIVE_PATH,
	GOAL_SLOWEST_CHILD,
	GOAL_PLACE,
};

struct calls {
	struct scene *scene;
	struct outline outline;
	VEC(struct node *) growing;

	/* Where the cursor is to go, once the branches on the way have been read. */
	enum goal goal;
	struct node *reached;
	struct record_place place;
	bool stops_at_run; /* that begins at the place */

	struct search *search;
	struct match_counter counter;
	bool searches_backwards;
	const struct node *match; /* the last one, which lies at `place` */
};

static struct node *node_of(const struct branch *branch)
{
	return (struct node *)branch;
}

static void add_node(struct calls *calls, struct branch *parent, const struct span *span)
{
	uint64_t weight =
		model_has_times(&calls->scene->model) ? span->total : span->last - span->first + 1;
	struct node *node = outline_add(&calls->outline, parent, weight, span_has_parts(span));

	node->span = *span;
}

static void list_children(void *owner, struct branch *branch)
{
	struct calls *calls = owner;

	node_of(branch)->listing = listing_new(&node_of(branch)->span);
	branch->is_growing = true;
	vec_push(&calls->growing, node_of(branch));
}

/* The branch that was unfolded last is the one that the user waits for. */
static double grow(struct calls *calls)
{
	struct node *node = vec_last(&calls->growing);
	auto_vec struct spans parts = {};

	node->branch.is_growing = listing_step(node->listing, calls->scene->model.reader, &parts);
	vec_for_each(part, &parts)
		add_node(calls, &node->branch, part);
	if (node->branch.is_growing)
		return listing_progress(node->listing);
	listing_free(take_pointer(node->listing));
	calls->growing.count--;
	return 1;
}

static void start_goal(struct calls *calls, enum goal goal, struct branch *from)
{
	calls->goal = from ? goal : GOAL_NONE;
	calls->reached = node_of(from);
}

static void set_out_for(struct calls *calls, struct record_place place)
{
	calls->place = place;
	calls->stops_at_run = false;
	vec_for_each(task, &calls->outline.root.children) {
		if (node_of(*task)->span.task == place.task)
			start_goal(calls, GOAL_PLACE, *task);
	}
}

static const struct node *task_of(const struct node *node)
{
	while (node->span.kind != SPAN_TASK)
		node = node_of(node->branch.parent);
	return node;
}

static bool is_at_end_of_goal(const struct calls *calls)
{
	const struct span *span = &calls->reached->span;
	uint64_t position = calls->place.position;

	if (!calls->reached->branch.has_children)
		return true;
	if (calls->goal == GOAL_EXPENSIVE_PATH)
		return span_is_group(span) || calls->reached->branch.level == DEEPEST_AT_FIRST;
	if (calls->goal == GOAL_PLACE && span->kind == SPAN_RUN)
		return calls->stops_at_run && position == span->first;
	return calls->goal == GOAL_PLACE && span->kind == SPAN_CALL &&
	       (position == span->first || (position == span->last && !span->is_open));
}

/* NULL if there is none, or none yet. */
static struct branch *next_on_goal(const struct calls *calls)
{
	const struct branch *branch = &calls->reached->branch;

	if (calls->goal == GOAL_PLACE) {
		vec_for_each(child, &branch->children) {
			if (node_of(*child)->span.last >= calls->place.position)
				return *child;
		}
		return NULL;
	}

	struct branch *heaviest = branch->is_growing ? NULL : outline_heaviest_child(branch);

	if (heaviest && calls->goal == GOAL_EXPENSIVE_PATH && branch->level &&
	    share_of(heaviest->weight, task_of(calls->reached)->branch.weight) < EXPENSIVE_SHARE)
		return NULL;
	return heaviest;
}

/* False if it has to wait for a branch to grow. */
static bool run_goal(struct calls *calls)
{
	struct branch *branch = &calls->reached->branch, *next = NULL;

	if (!is_at_end_of_goal(calls)) {
		outline_unfold(&calls->outline, branch);
		next = next_on_goal(calls);
		if (!next && branch->is_growing)
			return false;
	}
	if (next)
		calls->reached = node_of(next);
	if (!next || calls->goal != GOAL_PLACE)
		outline_select(&calls->outline, &calls->reached->branch);
	if (!next && calls->goal == GOAL_PLACE && !calls->stops_at_run)
		calls->match = calls->reached;
	if (!next || calls->goal == GOAL_SLOWEST_CHILD)
		calls->goal = GOAL_NONE;
	return true;
}

static void stop(struct calls *calls)
{
	calls->goal = GOAL_NONE;
	search_free(take_pointer(calls->search));
}

static void start_search(struct calls *calls, bool backwards)
{
	const struct model *model = &calls->scene->model;
	const struct node *cursor = node_of(calls->outline.cursor);
	struct record_place from = { cursor->span.task, cursor->span.first };

	/* A call may have matched by its return value, which lies after all that it called. */
	if (cursor == calls->match)
		from = calls->place;
	if (!backwards && !span_is_group(&cursor->span) && cursor->span.kind != SPAN_TASK)
		from.position++;
	calls->searches_backwards = backwards;
	calls->search = search_new(model->calls, model->selection.analysis.wanted_tasks,
				   &calls->scene->query, from, backwards);
}

struct shown_rows {
	const struct scene *scene;
	VEC(struct node *) nodes;
};

static bool row_matches(void *context, int row)
{
	const struct shown_rows *rows = context;
	struct node *node = rows->nodes.items[row];

	return span_line_matches(rows->scene, &node->span, &node->values);
}

/* For what no record holds: the name of a thread, the size of a group, or a remark. */
static void search_rows(struct calls *calls)
{
	struct shown_rows rows = { .scene = calls->scene };
	int cursor = 0;

	for (struct branch *row = calls->outline.root.children.items[0]; row;
	     row = outline_next(row)) {
		cursor = row == calls->outline.cursor ? (int)rows.nodes.count : cursor;
		vec_push(&rows.nodes, node_of(row));
	}
	cursor = scene_search_rows(calls->scene, (int)rows.nodes.count, cursor,
				   calls->searches_backwards, row_matches, &rows);
	if (rows.nodes.count)
		outline_select(&calls->outline, &rows.nodes.items[cursor]->branch);
	vec_free(&rows.nodes);
}

static double go_on_searching(struct calls *calls)
{
	struct record_place found;
	enum search_state state = search_step(calls->search, calls->scene->model.reader, &found);

	if (state == SEARCH_RUNNING)
		return search_progress(calls->search);
	stop(calls);
	if (state == SEARCH_FOUND) {
		set_out_for(calls, found);
		match_counter_note(&calls->counter, calls->scene, found, false);
	} else {
		search_rows(calls);
	}
	return 1;
}

static const char *calls_work(void *state, double *progress)
{
	struct calls *calls = state;

	if (calls->search) {
		*progress = go_on_searching(calls);
		return "searching";
	}
	if ((calls->goal && run_goal(calls)) || outline_work(&calls->outline))
		return "reading";
	scene_tell_if_cut_off(calls->scene, &calls->outline);
	if (!calls->growing.count)
		return match_counter_work(&calls->counter, calls->scene, progress);
	*progress = grow(calls);
	return "reading";
}

static void calls_open(void *state, struct scene *scene)
{
	const struct model *model = &scene->model;
	struct calls *calls = state;
	struct branch *busiest = NULL;

	calls->scene = scene;
	calls->outline = (struct outline){ calls, sizeof(struct node), MOST_UNFOLDED,
					   .list_children = list_children };
	for (uint32_t task = 0; task < model->calls->catalog.tasks.count; task++) {
		if (!model_shows_task(model, task))
			continue;

		struct span span = span_of_task(model->calls, task);

		add_node(calls, &calls->outline.root, &span);
		/* The longest thread is often one that only waits for the others. */
		if (!busiest || span.count > node_of(busiest)->span.count)
			busiest = vec_last(&calls->outline.root.children);
	}
	start_goal(calls, GOAL_EXPENSIVE_PATH, busiest);
}

static void calls_close(void *state)
{
	struct calls *calls = state;

	stop(calls);
	match_counter_clear(&calls->counter);
	vec_for_each(branch, &calls->outline.nodes) {
		span_values_free(&node_of(*branch)->values);
		listing_free(node_of(*branch)->listing);
	}
	outline_clear(&calls->outline);
	vec_free(&calls->growing);
}

static void trace_path(const struct node *node, struct path *path)
{
	vec_resize(path, node->span.kind == SPAN_TASK ? 0 : node->span.depth);
	memset(path->items, 0, path->count * sizeof(*path->items));
	for (const struct branch *above = node->branch.parent; above->parent;
	     above = above->parent) {
		const struct span *span = &node_of(above)->span;

		if (span->kind == SPAN_CALL && span->depth < path->count)
			path->items[span->depth] = span->id;
	}
}

static void draw_row(struct calls *calls, struct node *node, struct pen pen)
{
	const struct recording *recording = calls->scene->model.recording;
	const struct span *span = &node->span;
	uint64_t all = recording->has_no_times ? recording->record_count
					       : recording->last_time - recording->first_time;
	uint64_t whole = node->branch.level ? node->branch.parent->weight : all;

	if (span->count) {
		pen_printf(&pen, STYLE_PLAIN, "%*s ", DURATION_WIDTH,
			   recording->has_no_times ? "" : duration_figure(span->total).text);
		draw_share(&pen, MIN(share_of(node->branch.weight, whole), 1));
	}
	pen.x = pen.left + NAME_COLUMN;
	outline_draw_stem(&calls->outline, &node->branch, &pen);
	span_line_draw(calls->scene, span, &node->values, &pen);
}

static void calls_draw(void *state, struct area area)
{
	struct calls *calls = state;
	struct branch *branch =
		outline_frame(&calls->outline, area.height - 1, area.width - NAME_COLUMN);
	auto_vec struct path path = {};

	if (!branch) {
		draw_nothing(area);
		return;
	}

	const struct node *cursor = node_of(calls->outline.cursor);
	auto_free char *task = task_label(calls->scene->model.recording, cursor->span.task);

	trace_path(cursor, &path);
	draw_path(calls->scene, task, &path, pen_at(area, 0));
	for (int row = 1; branch && row < area.height; row++, branch = outline_next(branch))
		draw_row(calls, node_of(branch),
			 pen_for_row(area, row, branch == calls->outline.cursor));
}

static enum request calls_handle(void *state, enum request request)
{
	struct calls *calls = state;

	stop(calls);
	if (request == REQUEST_NONE)
		match_counter_clear(&calls->counter);
	if (!calls->outline.cursor)
		return REQUEST_NONE;
	if (request == REQUEST_SLOWEST_CHILD)
		start_goal(calls, GOAL_SLOWEST_CHILD, calls->outline.cursor);
	else if (request == REQUEST_FIND_NEXT || request == REQUEST_FIND_PREVIOUS)
		start_search(calls, request == REQUEST_FIND_PREVIOUS);
	else
		outline_handle(&calls->outline, request);
	return REQUEST_NONE;
}

static enum request calls_click(void *state, int x, int y)
{
	struct calls *calls = state;

	(void)x;
	stop(calls);
	outline_click(&calls->outline, y - 1);
	return REQUEST_NONE;
}

static void calls_tell_focus(void *state)
{
	struct calls *calls = state;
	struct focus *focus = &calls->scene->focus;
	const struct node *node = node_of(calls->outline.cursor);

	if (!node || calls->goal == GOAL_PLACE)
		return;
	/* For a line that is no call, the focus is the call that contains it. */
	while (node->span.kind != SPAN_CALL && node->span.kind != SPAN_RUN && node->branch.level)
		node = node_of(node->branch.parent);
	trace_path(node, &focus->path);
	focus->function = node->span.kind == SPAN_TASK ? NO_FUNCTION : node->span.id;
	focus->task = node->span.task;
	focus->time = node->span.start_time;
	focus->duration = node->span.end_time - node->span.start_time;
	focus->is_run = node->span.kind == SPAN_RUN;
	if (focus->function != NO_FUNCTION)
		vec_push(&focus->path, focus->function);
}

static bool calls_seek_focus(void *state)
{
	struct calls *calls = state;
	const struct focus *focus = &calls->scene->focus;
	const struct node *cursor = node_of(calls->outline.cursor);
	struct span call;

	if (cursor && cursor->span.task == focus->task && cursor->span.id == focus->function &&
	    cursor->span.start_time == focus->time)
		return true;

	enum call_outcome outcome = focus_find_call(calls->scene, &call);

	if (outcome == CALL_FOUND) {
		stop(calls);
		set_out_for(calls, (struct record_place){ call.task, call.first });
		calls->stops_at_run = focus_is_run_from(focus, &call);
	}
	return outcome != CALL_NOT_YET;
}

static const struct key_help keys[] = {
	TREE_KEYS,
	{ { REQUEST_ISOLATE }, "filter down to this call" },
	{},
};

const struct view calls_view = {
	.keys = keys,
	.name = "Calls",
	.hints = "Enter fold  l slowest child  / search  : filter  o source",
	.part = PART_CALLS,
	.state_size = sizeof(struct calls),
	.open = calls_open,
	.close = calls_close,
	.draw = calls_draw,
	.handle = calls_handle,
	.click = calls_click,
	.work = calls_work,
	.tell_focus = calls_tell_focus,
	.seek_focus = calls_seek_focus,
};
