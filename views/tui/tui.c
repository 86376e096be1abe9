#include "views/tui/tui.h"

#include "utils/log.h"
#include "views/text/graph/graph_fields.h"
#include "views/tui/browser.h"

/* -f means the fields of the report with --report, else those of the graphs. */
static struct error *choose_columns(const struct tui_options *args, struct scene *scene)
{
	struct error *err = fields_parse(args->starts_in_report ? NULL : args->fields,
					 &graph_fields, &scene->graph_fields);

	err = err
		      ?: report_layout_parse(args->starts_in_report ? args->fields : NULL,
					     args->sort, AVERAGE_NONE, false, &scene->report);
	scene->has_chosen_order = args->sort || (args->starts_in_report && args->fields);
	if (!err && (scene->report.fields & REPORT_CPUS) && strstr(args->fields, "cpu-"))
		return error_new("the cpu fields are for `calltrail report`");
	scene->report.fields &= ~REPORT_CPUS;
	return err;
}

static void show_notice(void *scene, const char *message)
{
	scene_say(scene, "%s", message);
}

static struct error *browse(const struct tui_options *args, const char *directory,
			    struct output_options output, struct scene *scene, int *ending_signal)
{
	log_divert(show_notice, scene);

	struct error *err = model_open(&scene->model, directory, &args->view, args->parse_prompt);
	bool has_model = !err;

	err = err ?: terminal_open(output_wants_color(output));
	if (!err) {
		bool starts_in_report = args->starts_in_report ||
					scene->model.recording->has_only_counts ||
					scene->model.recording->has_only_samples;

		browser_run(scene, starts_in_report ? TAB_REPORT : TAB_CALLS);
		*ending_signal = terminal_close();
	}
	log_divert(NULL, NULL);
	return has_model ? model_close(&scene->model, err) : err;
}

struct error *tui_browse(const struct tui_options *args, const char *directory,
			 struct output_options output, int *ending_signal)
{
	struct scene scene = { .focus = { .function = NO_FUNCTION, .task = NO_TASK } };
	struct error *err = choose_columns(args, &scene);

	if (!err && !terminal_is_attached())
		err = error_new("tui needs a terminal; replay, report and graph print the same as "
				"text, and ssh gives a terminal with -t");
	err = err ?: browse(args, directory, output, &scene, ending_signal);
	vec_free(&scene.focus.path);
	vec_free(&scene.report.keys);
	vec_free(&scene.message);
	query_free(&scene.query);
	return err;
}
