#include "views/text/causes/report_causes.h"

#include "analysis/analysis.h"
#include "views/text/causes/crash_text.h"
#include "views/text/causes/report_locks.h"
#include "views/text/causes/report_wakeups.h"

static struct error *print_crashes(struct output *output, enum table_format format,
				   const struct recording *recording,
				   const struct walk_options *options, enum demangle_style style)
{
	size_t start = output->text.count;

	if (format == TABLE_CSV)
		return error_new("--crash has no CSV form");
	if (format == TABLE_JSON)
		crashes_json(&output->text, recording, options, style);
	else if (!crashes_text(&output->text, recording, options, style))
		text_add(&output->text, "no process crashed\n");
	output_protect_from(output, start);
	return NULL;
}

struct error *report_causes_print(struct output *output, enum table_format format,
				  const struct report_options *args, const char *directory)
{
	struct view_options view = args->view;
	struct analysis analysis;

	if (args->of_locks + args->of_wakeups + args->of_crashes > 1 || args->by_task ||
	    args->other_directory || args->histogram || view.of_samples || args->fields ||
	    args->sort)
		return error_new(
			"--locks, --wakeups and --crash go with neither each other nor --task, "
			"--diff, --histogram, --samples, -f and -s");
	view.shows_source = true;

	struct error *err = analysis_open(&analysis, directory, &view);

	if (err)
		return err;
	analysis.may_show_none = true;
	err = (args->of_locks     ? report_locks_print
	       : args->of_wakeups ? report_wakeups_print
				  : print_crashes)(output, format, analysis.recording,
						   &analysis.walk, view.filter.style.demangle);
	return analysis_close(&analysis, err);
}
