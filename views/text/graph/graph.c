#include "views/text/graph/graph.h"

#include "analysis/analysis.h"
#include "analysis/coverage.h"
#include "utils/log.h"
#include "utils/suggest.h"
#include "views/text/cost_notice.h"
#include "views/text/graph/graph_backtraces.h"
#include "views/text/graph/graph_diff.h"
#include "views/text/graph/graph_tasks.h"

enum graph_format {
	GRAPH_NORMAL,
	GRAPH_HTML,
	GRAPH_JSON,
};

struct graph_job {
	struct graph graph;
	const char *function; /* or NULL */
	bool as_json;
	size_t printed;
};

static void begin_session(struct graph_job *job, const struct session *session)
{
	struct output *output = job->graph.output;

	if (job->as_json) {
		text_add(&output->text, job->printed ? ",\n{\"session\": " : "\n{\"session\": ");
		text_add_json(&output->text, session->id);
		text_add(&output->text, ", \"executable\": ");
		text_add_json(&output->text, session->executable);
		text_add(&output->text, ",\n");
	} else {
		text_add(&output->text, "# Function Call Graph for '");
		output_foreign(output, job->function ?: path_base(session->executable));
		text_add(&output->text, "' (session: ");
		output_foreign(output, session->id);
		text_add(&output->text, ")\n");
	}
	job->printed++;
}

static void print_tree(const struct graph_job *job, const struct graph *graph)
{
	if (!job->as_json) {
		graph_print_text(graph);
		return;
	}
	text_add(&graph->output->text, "\"root\": ");
	graph_print_json(graph);
	text_add_char(&graph->output->text, '}');
}

static void print_function(struct graph_job *job, const struct session *session)
{
	auto_vec struct graph_nodes ends = {};
	auto_vec struct call_tree merged = {};
	struct graph below = job->graph;

	graph_find_function(&job->graph, job->function, &ends);
	if (!ends.count)
		return;
	begin_session(job, session);
	(job->as_json ? graph_print_backtraces_json : graph_print_backtraces)(&job->graph, &ends);
	call_tree_merge(below.recording, below.tree, ends.items, ends.count, &merged);
	below.tree = &merged;
	below.root = 0;
	print_tree(job, &below);
}

static void print_session(struct graph_job *job, const struct session *session)
{
	if (job->graph.tree->items[job->graph.root].first_child == NO_NODE)
		return;
	if (job->function) {
		print_function(job, session);
		return;
	}
	job->graph.program = path_base(session->executable);
	begin_session(job, session);
	print_tree(job, &job->graph);
}

static struct error *explain_absence(const struct recording *recording, const char *name)
{
	struct suggestions near = { .wanted = name };

	vec_for_each(function, &recording->catalog.functions) {
		if (strcmp(function->name, name) != 0)
			suggestions_offer(&near, function->name);
	}

	auto_free char *hint = suggestions_finish(&near);

	return error_new("there is no call of '%s'%s", name, hint);
}

static struct error *print_calls(struct graph_job *job, const struct analysis *analysis)
{
	const struct recording *recording = analysis->recording;
	const struct catalog *catalog = &recording->catalog;
	auto_free uint32_t *tasks = xcalloc(catalog->sessions.count + 1, sizeof(*tasks));
	auto_vec struct call_tree tree = {};
	uint32_t late_children = 0;
	const struct call_tree_options options = {
		.by_session = true,
		.keeps_namesakes = job->function,
		.late_children = job->function ? NULL : &late_children,
	};

	call_tree_collect(recording, &analysis->walk, &options, &tree);
	cost_notice(analysis, job->graph.output);
	output_take_notice(job->graph.output, coverage_of_tree(analysis, &tree));
	if (late_children)
		log_notice(
			"as in uftrace's graph, %u of the child processes are left out until they "
			"call exec; `graph FUNCTION`, report and replay have their calls",
			late_children);
	for (uint32_t id = catalog->tasks.count; id-- > 0;)
		tasks[catalog->tasks.items[id].session] = id;
	job->graph.tree = &tree;
	text_add(&job->graph.output->text, job->as_json ? "{\"sessions\": [" : "");
	for (size_t i = 0; i < catalog->sessions.count; i++) {
		job->graph.root = recording->conventions.graph.lists_last_session_first
					  ? catalog->sessions.count - 1 - i
					  : i;
		job->graph.task = tasks[job->graph.root];
		print_session(job, &catalog->sessions.items[job->graph.root]);
	}
	job->graph.tree = NULL;
	text_add(&job->graph.output->text, job->as_json ? "]}\n" : "");
	if (!job->printed && job->function)
		return explain_absence(recording, job->function);
	return NULL;
}

static struct error *print_diff(struct graph_job *job, struct analysis *base, const char *directory)
{
	struct output *output = job->graph.output;
	struct analysis other;
	struct error *err = analysis_open_tree(&other, directory, job->graph.view, "graph");

	if (err)
		return err;
	output->hides_times |= other.recording->has_no_times;
	output_take_notice(output, pairing_rename_stripped(base->recording, other.recording));
	if (!graph_diff_print(&job->graph, (const struct analysis *[]){ base, &other },
			      job->function, job->as_json))
		err = explain_absence(other.recording, job->function);
	return analysis_close(&other, err);
}

static struct error *read_layout(const struct graph_options *args, int *format, uint32_t *fields)
{
	static const char *const formats[] = { "normal", "html", "json", NULL };
	struct error *err = format_parse(args->format, "graph", formats, format);
	const char *default_fields = *format == GRAPH_JSON ? "total,self" : NULL;
	const struct field_names *names =
		args->other_directory ? &graph_diff_fields : &graph_fields;

	return err
		       ?: fields_parse(args->fields ?: default_fields,
				       args->by_task ? &graph_task_fields : names, fields);
}

struct error *graph_print(const struct graph_options *args, const char *directory,
			  struct output_options output_options)
{
	struct view_options view = args->view;
	struct output output;
	struct graph_job job = { { &output, .view = &view }, .function = args->function };
	struct analysis analysis;
	int format;
	struct error *err = read_layout(args, &format, &job.graph.fields);

	view.lists_every_process = args->by_task;

	/* -D counts from the function, wherever that is called. */
	if (job.function) {
		job.graph.most_depth = view.filter.depth;
		view.filter.depth = 0;
	}
	if (!err)
		err = args->by_task ? analysis_open(&analysis, directory, &view)
				    : analysis_open_tree(&analysis, directory, &view, "graph");
	if (err)
		return err;
	job.graph.recording = analysis.recording;
	job.as_json = format == GRAPH_JSON;
	output_open(&output, output_options, format == GRAPH_HTML);
	output.hides_times = analysis.recording->has_no_times;
	if (args->by_task) {
		graph_tasks_print(&output, analysis.recording, &analysis.walk, job.graph.fields,
				  job.as_json);
		cost_notice(&analysis, &output);
	} else if (args->other_directory) {
		err = print_diff(&job, &analysis, args->other_directory);
	} else {
		err = print_calls(&job, &analysis);
	}
	return analysis_close(&analysis, output_close(&output, err));
}
