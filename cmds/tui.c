/* tui: browses a recording in the terminal. */
#include "utils/log.h"
#include "views/text/graph_fields.h"
#include "views/tui/browser.h"

struct tui_args {
	struct view_options view;
	const char *fields, *sort;
	bool starts_in_report;
};

/* -f means the fields of the report with --report, else those of the graphs. */
static struct error *choose_columns(const struct tui_args *args, struct scene *scene)
{
	struct error *err = fields_parse(args->starts_in_report ? NULL : args->fields,
					 &graph_fields, &scene->graph_fields);

	err = err
		      ?: report_layout_parse(args->starts_in_report ? args->fields : NULL,
					     args->sort, AVERAGE_NONE, false, &scene->report);
	if (!err && (scene->report.fields & REPORT_CPUS) && strstr(args->fields, "cpu-"))
		return error_new("the cpu fields are for `calltrail report`");
	scene->report.fields &= ~REPORT_CPUS;
	return err;
}

static void show_notice(void *scene, const char *message)
{
	scene_say(scene, "%s", message);
}

static struct error *browse(const struct tui_args *args, struct invocation *invocation,
			    struct scene *scene)
{
	log_divert(show_notice, scene);

	struct error *err = model_open(&scene->model, analysis_directory(invocation), &args->view);
	bool has_model = !err;

	err = err ?: terminal_open(output_wants_color(invocation));
	if (!err) {
		browser_run(scene, args->starts_in_report ? TAB_REPORT : TAB_CALLS);
		invocation->exit_signal = terminal_close();
	}
	log_divert(NULL, NULL);
	return has_model ? model_close(&scene->model, err) : err;
}

static struct error *tui_run(void *args, struct invocation *invocation)
{
	struct scene scene = { .focus = { .function = NO_FUNCTION, .task = NO_TASK } };
	struct error *err = choose_columns(args, &scene);

	if (!err && !terminal_is_attached())
		err = error_new("tui needs a terminal; replay, report and graph print the same as "
				"text, and ssh gives a terminal with -t");
	err = err ?: browse(args, invocation, &scene);
	vec_free(&scene.focus.path);
	vec_free(&scene.report.keys);
	vec_free(&scene.message);
	query_free(&scene.query);
	return err;
}

#define TUI(name, letter, value_name, parser, field, help)                                         \
	OPTION(name, letter, value_name, parser, struct tui_args, field, help)

static const struct option_spec tui_options[] = {
	TUI("report", 0, NULL, parse_flag, starts_in_report, "start in the report"),
	TUI("output-fields", 'f', "FIELDS", parse_text, fields,
	    "the columns of the graphs or, with --report, of the report; as in those commands"),
	TUI("sort", 's', "KEYS", parse_text, sort, "the order of the report; as in that command"),
	OPTION_GROUP(NULL, compensation_option_table, struct tui_args, view.compensation),
	OPTION_GROUP("Selection", view_option_table, struct tui_args, view),
	{},
};

const struct command tui_command = {
	.name = "tui",
	.summary = "browse a recording in the terminal",
	.options = tui_options,
	.args_size = sizeof(struct tui_args),
	.run = tui_run,
};
