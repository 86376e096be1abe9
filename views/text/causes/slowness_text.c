#include "views/text/causes/slowness_text.h"

#include <inttypes.h>
#include <math.h>

#include "views/output.h"
#include "views/text/causes/process_text.h"
#include "views/text/causes/wait_text.h"
#include "views/text/step_text.h"

/* A longer path is shown without its middle. */
#define OUTER_NAMES 2
#define INNER_NAMES 8

static const char *const extent_names[] = { "whole", "own-code", "scattered" };
static const char *const relation_names[] = { "==", ">=", "<=" };

struct node_ids {
	uint32_t *items;
	size_t count, capacity;
};

static const struct compared_node *node_at(const struct slowness_view *view, uint32_t id)
{
	return &view->slowness->tree.nodes.items[id];
}

static const struct function *function_at(const struct slowness_view *view, uint32_t id)
{
	return recording_function(view->recording, node_at(view, id)->function);
}

/* From beneath `top` down to `id`; or `top` itself, if those are the same. */
static void list_path(const struct slowness_view *view, uint32_t top, uint32_t id,
		      struct node_ids *out)
{
	vec_resize(out, MAX(node_at(view, id)->depth - node_at(view, top)->depth, 1));
	for (size_t i = out->count; i-- > 0; id = node_at(view, id)->parent)
		out->items[i] = id;
}

/* A library call and a wait have no source, so that of their nearest caller stands for them. */
static uint32_t node_with_source(const struct slowness_view *view, const struct node_ids *path)
{
	for (size_t i = path->count; i-- > 0;)
		if (function_source(function_at(view, path->items[i]))->path)
			return path->items[i];
	return 0;
}

static double difference_of(const struct slowness_view *view)
{
	struct slow_path root = slow_path_whole(&view->slowness->tree, COMPARED_ROOT);

	return MAX(slow_path_extra(&root), 1);
}

static void add_time(struct bytes *text, double ns)
{
	short_duration_text(text, (uint64_t)MIN(ns, 1e18));
}

static void add_time_column(struct bytes *text, double ns)
{
	auto_vec struct bytes time = {};

	text_add(&time, ns <= -1 ? "-" : "");
	add_time(&time, fabs(ns));
	text_add_padded(text, text_string(&time), 2 + DURATION_WIDTH);
}

static void add_path_names(struct bytes *text, const struct slowness_view *view,
			   const struct node_ids *path)
{
	uint32_t sourced = node_with_source(view, path);

	for (size_t i = 0; i < path->count; i++) {
		const struct function *function = function_at(view, path->items[i]);

		if (i >= OUTER_NAMES && i + INNER_NAMES < path->count) {
			text_add(text, i == OUTER_NAMES ? " > ..." : "");
			continue;
		}
		text_add(text, i ? " > " : "");
		step_text_name(text, function, false);
		if (path->items[i] != sourced)
			continue;
		text_add(text, " [");
		step_text_source(text, function);
		text_add_char(text, ']');
	}
}

static void add_path(struct bytes *text, const struct slowness_view *view, uint32_t top,
		     const struct slow_path *path)
{
	static const char *const remarks[] = { "", " (its own code)",
					       " (spread over it and its calls)" };
	const struct compared_tree *tree = &view->slowness->tree;
	auto_vec struct node_ids ids = {};

	list_path(view, top, path->node, &ids);
	text_printf(text, "%6.1f%%", 100 * slow_path_extra(path) / difference_of(view));
	add_time_column(text, path->time[GROUP_SLOW]);
	add_time_column(text, path->time[GROUP_TYPICAL]);
	for (enum call_group group = 0; group < GROUP_COUNT; group++) {
		double calls = slow_path_calls(tree, path->node, group);

		text_printf(text, group == GROUP_SLOW ? "  %7.*f /" : " %-6.*f",
			    calls >= 10 || calls == floor(calls) ? 0
			    : calls >= 1                         ? 1
								 : 2,
			    calls);
	}
	text_add(text, top == COMPARED_ROOT ? "  " : "    of which ");
	add_path_names(text, view, &ids);
	text_printf(text, "%s\n", remarks[path->extent]);
}

/* A parked goroutine counts as blocked. */
static double share_of_function(const struct slowness_view *view, uint32_t function)
{
	double extra = slow_paths_extra_of(&view->slowness->tree, function);

	if (function == view->recording->switched_out)
		extra += slow_paths_extra_of(&view->slowness->tree, view->recording->parked);
	return 100 * extra / difference_of(view);
}

static void add_waits(struct bytes *text, const struct slowness_view *view)
{
	const struct recording *recording = view->recording;
	const uint32_t functions[] = { recording->switched_out, recording->preempted,
				       recording->waited };
	static const char *const names[] = { "blocked", "waiting for a CPU",
					     "waiting for calltrail" };
	bool has_any = false;

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		double share = share_of_function(view, functions[i]);

		if (share < 0.5)
			continue;
		text_printf(text, "%s%.0f%% %s",
			    has_any ? ", " : "\nOf the difference, the thread spent ", share,
			    names[i]);
		has_any = true;
	}
	text_add(text, has_any ? ".\n" : "");
}

static void add_values(struct bytes *text, const struct slowness_view *view)
{
	const struct slow_value_list *values = &view->slowness->values;

	if (view->no_args || !values->count)
		return;
	text_add(text, "\nWhat sets the slow calls apart:\n");
	vec_for_each(value, values)
		text_printf(text,
			    "  %s %s %s in %zu of %zu slow calls and %zu of %zu typical ones "
			    "(typically %s)\n",
			    value->name, relation_names[value->relation], value->value,
			    value->matching[GROUP_SLOW], value->compared[GROUP_SLOW],
			    value->matching[GROUP_TYPICAL], value->compared[GROUP_TYPICAL],
			    value->typical);
}

static void add_groups(struct bytes *text, const struct slowness_view *view)
{
	const struct slowness *slowness = view->slowness;
	const struct call_choice *choice = &slowness->choice;
	struct slow_path root = slow_path_whole(&slowness->tree, COMPARED_ROOT);

	text_printf(text, "  slow:    %" PRIu64 ", ", choice->slow_count);
	text_add(text, slowness->least_ns ? "those of at least " : "the slowest 1%");
	if (slowness->least_ns)
		short_duration_text(text, slowness->least_ns);
	if (choice->slow.count < choice->slow_count)
		text_printf(text, "; the slowest %zu", choice->slow.count);
	text_add(text, ", taking ");
	add_time(text, root.time[GROUP_SLOW]);
	text_add(text, " on average\n");
	if (!choice->typical.count)
		return text_add(text, "  there are no faster calls to compare them with\n");
	text_add(text, "  typical: the middle half of the rest, taking ");
	add_time(text, root.time[GROUP_TYPICAL]);
	text_add(text, " on average\n");
}

void slowness_summary_text(struct bytes *text, const struct slowness_view *view)
{
	const struct slowness *slowness = view->slowness;
	const struct function *function = recording_function(view->recording, slowness->function);

	step_text_name(text, function, false);
	if (function_source(function)->path) {
		text_add(text, " [");
		step_text_source(text, function);
		text_add_char(text, ']');
	}
	text_printf(text, ": %" PRIu64 " %s%s", slowness->choice.call_count,
		    slowness->choice.is_of_runs ? "run" : "call",
		    slowness->choice.call_count == 1 ? "" : "s");
	if (slowness->choice.partial_count)
		text_printf(text, ", and %" PRIu64 " more whose start or end is not in sight",
			    slowness->choice.partial_count);
	text_add_char(text, '\n');
	if (slowness->choice.is_of_runs)
		text_add(text, "  most calls are suspended, so each stretch that one ran counts as "
			       "a call\n");
	if (!slowness->choice.slow.count)
		return text_add(text, "  none of them is slow\n");
	add_groups(text, view);
	if (slowness->paths.count) {
		text_add(text, "\nWhat explains the difference of ");
		add_time(text, difference_of(view));
		text_add(text, ", in one call:\n  Share        Slow     Typical  Calls: slow/typ.  "
			       "Path\n");
	}
	vec_for_each(path, &slowness->paths) {
		add_path(text, view, COMPARED_ROOT, path);
		vec_for_each(part, &path->parts)
			add_path(text, view, path->node, part);
	}
	if (slowness->paths.count)
		add_waits(text, view);
	add_values(text, view);
	text_add(text, "\nThe slowest calls:\n");
}

static void add_call(struct bytes *text, const struct slowness_view *view, size_t index)
{
	const struct slowness *slowness = view->slowness;
	const struct call_values none = {}, *values = &none;
	size_t end;

	if (!view->no_args && index < slowness->tree.values[GROUP_SLOW].count)
		values = &slowness->tree.values[GROUP_SLOW].items[index];
	step_text_name(
		text,
		recording_function(view->recording, slowness->choice.slow.items[index].function),
		false);
	text_add_char(text, '(');
	payload_format(text, values->arguments.items, values->arguments.count, ", ");
	text_add_char(text, ')');
	end = text->count;
	text_add(text, " = ");
	if (!payload_format(text, values->result.items, values->result.count, ", "))
		text->count = end;
}

static void add_replay_command(struct bytes *text, const struct slowness_view *view,
			       const struct chosen_call *call)
{
	const uint64_t second = 1000000000;

	text_add(text, view->directory ? "calltrail replay -d " : "calltrail replay");
	if (view->directory)
		shell_word_text(text, view->directory);
	text_printf(text, " --tid %u -r %" PRIu64 ".%09" PRIu64 "~%" PRIu64 ".%09" PRIu64,
		    recording_task(view->recording, call->task)->tid, call->start / second,
		    call->start % second, call->end / second, call->end % second);
}

void slowness_call_text(struct bytes *text, const struct slowness_view *view, size_t index)
{
	const struct slowness *slowness = view->slowness;
	const struct chosen_call *call = &slowness->choice.slow.items[index];
	struct wait_naming naming = { view->recording, &slowness->findings, .style = view->style };
	auto_vec struct bytes wait = {};

	add_time_column(text, (double)call->duration);
	text_add(text, "  ");
	add_call(text, view, index);
	if (slowness->waits.items[index].end) {
		wait_text(&wait, &naming, &slowness->waits.items[index]);
		text_printf(text, "\n%*s", DURATION_WIDTH + 4, "");
		text_add_escaped(text, text_string(&wait));
	}
	text_printf(text, "\n%*s", DURATION_WIDTH + 4, "");
	add_replay_command(text, view, call);
	text_add_char(text, '\n');
	map_free(&naming.globals);
}

/* Takes the text in `scratch`. */
static void add_json_text(struct bytes *text, const char *before, struct bytes *scratch)
{
	text_add(text, before);
	text_add_json(text, text_string(scratch));
	scratch->count = 0;
}

/* Leaves the object open. */
static void add_json_path(struct bytes *text, const struct slowness_view *view,
			  const struct slow_path *path)
{
	const struct compared_tree *tree = &view->slowness->tree;
	auto_vec struct node_ids ids = {};
	auto_vec struct bytes source = {};

	list_path(view, COMPARED_ROOT, path->node, &ids);
	vec_for_each(id, &ids) {
		text_add(text, id == ids.items ? "\n  {\"path\": [" : ", ");
		text_add_json(text, function_title(function_at(view, *id)));
	}
	text_add_char(text, ']');
	if (node_with_source(view, &ids)) {
		step_text_source(&source, function_at(view, node_with_source(view, &ids)));
		add_json_text(text, ", \"source\": ", &source);
	}
	text_printf(text,
		    ", \"extent\": \"%s\", \"is_wait\": %s, \"share\": %.2f, \"slow_ns\": %.0f, "
		    "\"typical_ns\": %.0f, \"slow_calls\": %.3f, \"typical_calls\": %.3f",
		    extent_names[path->extent],
		    recording_is_stand_in(view->recording, node_at(view, path->node)->function)
			    ? "true"
			    : "false",
		    100 * slow_path_extra(path) / difference_of(view), path->time[GROUP_SLOW],
		    path->time[GROUP_TYPICAL], slow_path_calls(tree, path->node, GROUP_SLOW),
		    slow_path_calls(tree, path->node, GROUP_TYPICAL));
}

static void add_json_paths(struct bytes *text, const struct slowness_view *view)
{
	text_add(text, ",\n \"paths\": [");
	vec_for_each(path, &view->slowness->paths) {
		text_add(text, path == view->slowness->paths.items ? "" : ",");
		add_json_path(text, view, path);
		text_add(text, ", \"parts\": [");
		vec_for_each(part, &path->parts) {
			add_json_path(text, view, part);
			text_add(text, part == &vec_last(&path->parts) ? "}" : "},");
		}
		text_add(text, "]}");
	}
	text_add_char(text, ']');
}

static void add_json_values(struct bytes *text, const struct slowness_view *view)
{
	const struct slow_value_list *values = &view->slowness->values;

	text_add(text, ",\n \"values\": [");
	for (size_t i = 0; !view->no_args && i < values->count; i++) {
		const struct slow_value *value = &values->items[i];

		text_add(text, i ? ",\n  {\"name\": " : "\n  {\"name\": ");
		text_add_json(text, value->name);
		text_printf(text,
			    ", \"relation\": \"%s\", \"value\": ", relation_names[value->relation]);
		text_add_json(text, value->value);
		text_add(text, ", \"typical_value\": ");
		text_add_json(text, value->typical);
		text_printf(text,
			    ", \"slow_matching\": %zu, \"slow_compared\": %zu, "
			    "\"typical_matching\": %zu, "
			    "\"typical_compared\": %zu}",
			    value->matching[GROUP_SLOW], value->compared[GROUP_SLOW],
			    value->matching[GROUP_TYPICAL], value->compared[GROUP_TYPICAL]);
	}
	text_add_char(text, ']');
}

static void add_json_calls(struct bytes *text, const struct slowness_view *view)
{
	const struct slowness *slowness = view->slowness;
	struct wait_naming naming = { view->recording, &slowness->findings, .style = view->style };
	auto_vec struct bytes scratch = {};

	text_add(text, ",\n \"slowest\": [");
	for (size_t i = 0; i < slowness->waits.count; i++) {
		const struct chosen_call *call = &slowness->choice.slow.items[i];

		text_printf(text,
			    "%s\n  {\"duration_ns\": %" PRIu64
			    ", \"tid\": %u, \"start_ns\": %" PRIu64,
			    i ? "," : "", call->duration,
			    recording_task(view->recording, call->task)->tid, call->start);
		add_call(&scratch, view, i);
		add_json_text(text, ", \"call\": ", &scratch);
		add_replay_command(&scratch, view, call);
		add_json_text(text, ", \"replay\": ", &scratch);
		if (slowness->waits.items[i].end) {
			text_add(text, ", \"wait\": ");
			wait_json(text, &naming, &slowness->waits.items[i]);
		}
		text_add_char(text, '}');
	}
	text_add_char(text, ']');
	map_free(&naming.globals);
}

void slowness_json(struct bytes *text, const struct slowness_view *view)
{
	const struct slowness *slowness = view->slowness;
	const struct call_choice *choice = &slowness->choice;

	text_add(text, "{\"function\": ");
	text_add_json(text,
		      function_title(recording_function(view->recording, slowness->function)));
	text_printf(text,
		    ", \"calls\": %" PRIu64 ", \"partial_calls\": %" PRIu64
		    ", \"slow_calls\": %" PRIu64,
		    choice->call_count, choice->partial_count, choice->slow_count);
	text_printf(text, ", \"counts_runs\": %s", choice->is_of_runs ? "true" : "false");
	for (enum call_group group = 0; choice->slow.count && group < GROUP_COUNT; group++)
		if (group == GROUP_SLOW || choice->typical.count)
			text_printf(text, ", \"%s_ns\": %.0f",
				    group == GROUP_SLOW ? "slow" : "typical",
				    slow_path_whole(&slowness->tree, COMPARED_ROOT).time[group]);
	if (slowness->paths.count)
		text_printf(text,
			    ", \"blocked_share\": %.2f, \"preempted_share\": %.2f, "
			    "\"calltrail_share\": %.2f",
			    share_of_function(view, view->recording->switched_out),
			    share_of_function(view, view->recording->preempted),
			    share_of_function(view, view->recording->waited));
	add_json_paths(text, view);
	add_json_values(text, view);
	add_json_calls(text, view);
	text_add(text, "}\n");
}
