/* script: runs a Lua or Python script on the calls of a recording, in time order. */
#include "cmds/options/view_options.h"
#include "cmds/record.h"
#include "views/script/script_walk.h"

struct script_args {
	struct record_args record;
	struct view_options view;
	bool records_first;
};

static struct error *script_run(void *context, struct invocation *invocation)
{
	struct script_args *args = context;
	const struct script_start start = { args->record.script.path, false, invocation->words,
					    args->view.filter.style };
	struct error *err = NULL;
	bool has_recorded = true;

	if (!start.path)
		return error_new("name a script, as in `calltrail script -S count.lua`");
	if (args->records_first && args->record.host)
		return error_new("--host goes with `calltrail record` only");
	if (args->records_first) {
		args->record.script.path = NULL;
		args->view.is_review = true;
		err = record_program(&args->record, invocation, NULL, &has_recorded);
	}
	if (err || !has_recorded)
		return err;
	return script_walk(&start, invocation_recording(invocation), &args->view);
}

static const struct option_spec script_options[] = {
	OPTION("record", 0, NULL, parse_flag, struct script_args, records_first,
	       "first record a program; the words are its command line"),
	OPTION_GROUP("Recording", record_option_table, struct script_args, record),
	OPTION_GROUP("Selection", view_option_table, struct script_args, view),
	{},
};

const struct command script_command = {
	.name = "script",
	.summary = "run a Lua or Python script on the recorded calls",
	.operands = "-S FILE [WORD...]",
	.runs_program = true,
	.options = script_options,
	.args_size = sizeof(struct script_args),
	.run = script_run,
};
