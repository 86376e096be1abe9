#include "views/tui/view.h"

static bool is_on(const struct scene *scene, uint32_t function)
{
	return scene->focus.function != NO_FUNCTION && function != NO_FUNCTION &&
	       model_are_namesakes(&scene->model, scene->focus.function, function);
}

void focus_on_function(struct scene *scene, uint32_t function)
{
	if (is_on(scene, function))
		return;
	scene->focus.function = function;
	scene->focus.path.count = 0;
	scene->focus.task = NO_TASK;
}

void focus_on_node(struct scene *scene, const struct call_tree *tree, uint32_t node)
{
	struct focus *focus = &scene->focus;

	focus_on_function(scene,
			  tree->items[node].depth ? tree->items[node].function : NO_FUNCTION);
	if (focus->path.count && paths_follow(scene->model.recording, tree,
					      paths_root_of(tree, node), &focus->path) != node)
		focus->task = NO_TASK;
	paths_trace(tree, node, &focus->path);
}

uint32_t scene_root(struct scene *scene)
{
	const struct call_tree *tree = &scene->model.tree;
	size_t count = MIN(scene->model.recording->catalog.sessions.count, tree->count);

	for (uint32_t id = 0; !scene->has_chosen_session && id < count; id++) {
		if (tree->items[id].total > tree->items[scene->session].total)
			scene->session = id;
	}
	scene->has_chosen_session = true;
	return count ? scene->session : NO_NODE;
}

static uint32_t node_on_path(struct scene *scene)
{
	const struct model *model = &scene->model;
	const struct focus *focus = &scene->focus;
	uint32_t root = focus->task == NO_TASK
				? scene_root(scene)
				: recording_task(model->recording, focus->task)->session;

	if (!focus->path.count || root == NO_NODE)
		return NO_NODE;
	return paths_follow(model->recording, &model->tree, root, &focus->path);
}

uint32_t focus_find_node(struct scene *scene)
{
	const struct model *model = &scene->model;
	uint32_t node = node_on_path(scene);

	if (node == NO_NODE && scene->focus.function != NO_FUNCTION)
		node = paths_heaviest_of(model->recording, &model->tree, scene->focus.function);
	if (node != NO_NODE) {
		scene->session = paths_root_of(&model->tree, node);
		scene->has_chosen_session = true;
	}
	return node;
}

static bool find_at(struct scene *scene, uint32_t task, uint64_t time, struct span *out)
{
	const struct focus *focus = &scene->focus;
	struct position_reader *reader = scene->model.reader;
	uint32_t depth = (uint32_t)focus->path.count - 1; /* ANY_DEPTH without a path */

	return model_shows_task(&scene->model, task) &&
	       (span_find_call(reader, task, time, focus->function, depth, out) ||
		span_find_call(reader, task, time, focus->function, ANY_DEPTH, out));
}

static bool find_first_on_path(struct scene *scene, struct span *out)
{
	const struct model *model = &scene->model;
	uint32_t node = model->jobs[PART_TREE].is_ready ? node_on_path(scene) : NO_NODE;

	for (uint32_t task = 0; node != NO_NODE && task < model->calls->catalog.tasks.count;
	     task++) {
		if (find_at(scene, task, model->tree.items[node].first_time, out))
			return true;
	}
	return false;
}

enum call_outcome focus_find_call(struct scene *scene, struct span *out)
{
	const struct focus *focus = &scene->focus;

	if (focus->function == NO_FUNCTION)
		return CALL_ABSENT;
	if ((focus->task != NO_TASK && find_at(scene, focus->task, focus->time, out)) ||
	    find_first_on_path(scene, out))
		return CALL_FOUND;
	if (!model_has(&scene->model, PART_STATISTICS))
		return CALL_NOT_YET;

	const struct report_row *row = model_row_of(&scene->model, focus->function);

	return row && row->statistics->spans &&
			       find_at(scene, row->statistics->details->slowest_task,
				       row->statistics->details->total.max_time, out)
		       ? CALL_FOUND
		       : CALL_ABSENT;
}

char *scene_function_label(const struct scene *scene, uint32_t id)
{
	const struct function *function = recording_function(scene->model.recording, id);

	return xasprintf("%s%s", function_safe_title(function), function_mark(function));
}

bool scene_has_times_for(struct scene *scene, const char *what)
{
	struct error *err = analysis_need_times(scene->model.recording, what);

	if (err)
		scene_say(scene, "%s", err->message);
	error_free(err);
	return model_has_times(&scene->model);
}

char *scene_node_label(const struct scene *scene, const struct call_tree *tree, uint32_t node)
{
	const struct catalog *catalog = &scene->model.recording->catalog;

	if (tree->items[node].depth)
		return scene_function_label(scene, tree->items[node].function);
	return text_escaped(path_base(catalog->sessions.items[node].executable));
}

enum style scene_style_of(const struct scene *scene, const char *text, enum style otherwise)
{
	return query_matches(&scene->query, text) ? STYLE_MATCH : otherwise;
}

enum style scene_style_of_function(const struct scene *scene, uint32_t id)
{
	const struct recording *recording = scene->model.recording;

	if (query_matches_function(&scene->query, recording_function(recording, id)))
		return STYLE_MATCH;
	if (recording_is_waiting(recording, id))
		return STYLE_WAITING;
	return recording_is_stand_in(recording, id) ? STYLE_FAINT : STYLE_PLAIN;
}

void scene_say(struct scene *scene, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	auto_free char *text = xvasprintf(format, args);

	va_end(args);
	text_printf(&scene->message, "%s\n", text);
}

void scene_tell_no_match(struct scene *scene)
{
	scene_say(scene, "nothing matches '%s'", scene->query.text);
	scene->matches = (struct match_count){ .is_known = true };
}

void scene_tell_if_cut_off(struct scene *scene, struct outline *outline)
{
	if (outline_take_cut_off(outline))
		scene_say(scene, "%zu rows are unfolded; the deeper ones are left folded",
			  outline->most_unfolded);
}

/* `passed` is how many of the matches lie at `from` or before it. */
static uint32_t choose_match(struct scene *scene, const struct found_places *found, size_t passed,
			     uint32_t from, bool backwards)
{
	if (!found->count) {
		scene_tell_no_match(scene);
		return from;
	}

	size_t before = passed - (passed && found->items[passed - 1] == from);
	size_t index = (backwards ? before + found->count - 1 : passed) % found->count;

	scene->matches = (struct match_count){ true, found->count, index + 1 };
	return found->items[index];
}

uint32_t scene_search_tree(struct scene *scene, const struct call_tree *tree, uint32_t from,
			   bool backwards)
{
	auto_vec struct found_places found = {};
	size_t passed = paths_search(scene->model.recording, tree, from, &scene->query, &found);

	return choose_match(scene, &found, passed, from, backwards);
}

int scene_search_rows(struct scene *scene, int count, int from, bool backwards,
		      bool (*matches)(void *context, int row), void *context)
{
	auto_vec struct found_places found = {};
	size_t passed = 0;

	for (int row = 0; row < count; row++) {
		if (matches(context, row))
			vec_push(&found, (uint32_t)row);
		passed = row <= from ? found.count : passed;
	}
	return (int)choose_match(scene, &found, passed, (uint32_t)from, backwards);
}

void draw_nothing(struct area area)
{
	struct pen pen = pen_at(area, 1);

	pen_text(&pen, STYLE_FAINT, "  No calls to show.");
}
