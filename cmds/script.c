/* script: runs a Lua or Python script on the calls of a recording, in time order. */
#include "views/script/script.h"

#include "analysis/analysis.h"
#include "cmds/record.h"
#include "trace/uftrace/format.h"

#define UNWANTED UINT32_MAX

struct script_args {
	struct record_args record;
	struct view_options view;
	bool records_first;
};

struct known_function {
	uint32_t name; /* for the script; 0 until it is met, or UNWANTED */
	uint32_t task; /* in which it has this address, until that time */
	uint64_t address, until;
};

struct feeder {
	const struct recording *recording;
	struct script *script;
	struct known_function *functions;
	uint32_t *event_names; /* by type */
};

static void look_up(const struct feeder *feeder, struct known_function *known,
		    const struct step *step)
{
	const struct function *function = recording_function(feeder->recording, step->id);

	if (!known->name)
		known->name = script_wants(feeder->script, function->name)
				      ? script_name(feeder->script, function->name)
				      : UNWANTED;
	known->task = step->task->id;
	known->address =
		catalog_address(&feeder->recording->catalog, step->id, known->task, step->time);
	known->until = UINT64_MAX;
	vec_for_each(mapping, &recording_module_of(feeder->recording, function)->mappings) {
		if (mapping->time > step->time)
			known->until = MIN(known->until, mapping->time);
	}
}

static bool feed_call(struct feeder *feeder, const struct step *step, struct script_step *out)
{
	struct known_function *known = &feeder->functions[step->id];
	bool is_exit = step->kind == STEP_EXIT;

	if (known->name == UNWANTED)
		return true;
	if (unlikely(step->time >= known->until || known->task != step->task->id))
		look_up(feeder, known, step);
	if (known->name == UNWANTED)
		return true;
	out->hook = is_exit ? SCRIPT_EXIT : SCRIPT_ENTRY;
	out->depth = step->depth + step->task->unseen_depth;
	out->name = known->name;
	out->address = known->address;
	out->duration = is_exit && !feeder->recording->has_no_times ? step->times.total : 0;
	return script_take(feeder->script, step->payload, step->payload_size);
}

static bool feed_event(struct feeder *feeder, const struct step *step, struct script_step *out)
{
	uint32_t type = step->is_switch ? step->event : step->id;
	const char *name = recording_event(feeder->recording, type)->name;

	if (!feeder->event_names[type])
		feeder->event_names[type] = script_name(feeder->script, name);
	out->hook = SCRIPT_EVENT;
	out->name = feeder->event_names[type];
	out->address = uftrace_event_id(name) ?: UFTRACE_FIRST_PROBE + type;
	out->depth = out->duration = 0;
	return script_take(feeder->script, step->payload, step->payload_size);
}

static bool feed_step(void *context, const struct step *step)
{
	struct feeder *feeder = context;
	struct script_step *out = script_next(feeder->script);

	/* Scripts hear of what replay prints a line for. */
	if (step->kind > STEP_EVENT || step->cause == FRAME_INHERITED)
		return true;
	out->timestamp = feeder->recording->has_no_times ? 0 : step->time;
	out->tid = recording_task(feeder->recording, step->task->id)->tid;
	if (step->kind == STEP_EVENT || step->is_switch)
		return feed_event(feeder, step, out);
	return feed_call(feeder, step, out);
}

static struct error *feed(const struct script_start *start, struct analysis *analysis)
{
	const struct catalog *catalog = &analysis->recording->catalog;
	auto_free struct known_function *functions =
		xcalloc(catalog->functions.count, sizeof(*functions));
	auto_free uint32_t *event_names = xcalloc(catalog->events.count + 1, sizeof(*event_names));
	struct feeder feeder = { analysis->recording, NULL, functions, event_names };
	struct error *err = script_open(start, &feeder.script);

	if (err)
		return err;
	analysis->walk.in_time_order = analysis->walk.lists_open_frames = true;
	if (isatty(STDOUT_FILENO))
		analysis->walk.watcher.watch = NULL;
	walk(analysis->recording, &analysis->walk, feed_step, &feeder);
	return script_close(feeder.script);
}

static struct error *script_run(void *context, struct invocation *invocation)
{
	struct script_args *args = context;
	const struct script_start start = { args->record.script.path, false, invocation->words,
					    args->view.filter.style };
	struct analysis analysis;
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
	err = analysis_open(&analysis, analysis_directory(invocation), &args->view);
	return err ?: analysis_close(&analysis, feed(&start, &analysis));
}

static const struct option_spec script_options[] = {
	OPTION("record", 0, NULL, parse_flag, struct script_args, records_first,
	       "first record the program that the words name"),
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
