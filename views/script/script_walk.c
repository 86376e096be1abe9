#include "views/script/script_walk.h"

#include "analysis/analysis.h"
#include "trace/uftrace/format.h"

#define UNWANTED UINT32_MAX

struct known_function {
	uint32_t name; /* for the script; 0 until it is met, or UNWANTED */
	uint32_t task; /* `address` holds in this task, before the time `until` */
	uint64_t address, until;
};

struct script_run {
	const struct recording *recording;
	struct script *script;
	struct known_function *functions;
	uint32_t *event_names; /* by type */
};

static void look_up(const struct script_run *run, struct known_function *known,
		    const struct step *step)
{
	const struct function *function = recording_function(run->recording, step->id);

	if (!known->name)
		known->name = script_wants(run->script, function->name)
				      ? script_name(run->script, function->name)
				      : UNWANTED;
	known->task = step->task->id;
	known->address =
		catalog_address(&run->recording->catalog, step->id, known->task, step->time);
	known->until = UINT64_MAX;
	vec_for_each(mapping, &recording_module_of(run->recording, function)->mappings) {
		if (mapping->time > step->time)
			known->until = MIN(known->until, mapping->time);
	}
}

static bool pass_call(struct script_run *run, const struct step *step, struct script_step *out)
{
	struct known_function *known = &run->functions[step->id];
	bool is_exit = step->kind == STEP_EXIT;

	if (known->name == UNWANTED)
		return true;
	if (unlikely(step->time >= known->until || known->task != step->task->id))
		look_up(run, known, step);
	if (known->name == UNWANTED)
		return true;
	out->hook = is_exit ? SCRIPT_EXIT : SCRIPT_ENTRY;
	out->depth = step->depth + step->task->unseen_depth;
	out->name = known->name;
	out->address = known->address;
	out->duration = is_exit && !run->recording->has_no_times ? step->times.total : 0;
	return script_take(run->script, step->payload, step->payload_size);
}

static bool pass_event(struct script_run *run, const struct step *step, struct script_step *out)
{
	uint32_t type = step->is_switch ? step->event : step->id;
	const char *name = recording_event(run->recording, type)->name;

	if (!run->event_names[type])
		run->event_names[type] = script_name(run->script, name);
	out->hook = SCRIPT_EVENT;
	out->name = run->event_names[type];
	out->address = uftrace_event_id(name) ?: UFTRACE_FIRST_PROBE + type;
	out->depth = out->duration = 0;
	return script_take(run->script, step->payload, step->payload_size);
}

static bool pass_step(void *context, const struct step *step)
{
	struct script_run *run = context;
	struct script_step *out = script_next(run->script);

	/* A script gets the steps for which replay prints a line. */
	if (step->kind > STEP_EVENT || step->cause == FRAME_INHERITED)
		return true;
	out->timestamp = run->recording->has_no_times ? 0 : step->time;
	out->tid = recording_task(run->recording, step->task->id)->tid;
	if (step->kind == STEP_EVENT || step->is_switch)
		return pass_event(run, step, out);
	return pass_call(run, step, out);
}

static struct error *pass_steps(const struct script_start *start, struct analysis *analysis)
{
	const struct catalog *catalog = &analysis->recording->catalog;
	auto_free struct known_function *functions =
		xcalloc(catalog->functions.count, sizeof(*functions));
	auto_free uint32_t *event_names = xcalloc(catalog->events.count + 1, sizeof(*event_names));
	struct script_run run = { analysis->recording, NULL, functions, event_names };
	struct error *err = script_open(start, &run.script);

	if (err)
		return err;
	analysis->walk.in_time_order = analysis->walk.lists_open_frames = true;
	if (isatty(STDOUT_FILENO))
		analysis->walk.watcher.watch = NULL;
	walk(analysis->recording, &analysis->walk, pass_step, &run);
	return script_close(run.script);
}

struct error *script_walk(const struct script_start *start, const char *directory,
			  const struct view_options *view)
{
	struct analysis analysis;
	struct error *err = analysis_open_tree(&analysis, directory, view, "a script");

	return err ?: analysis_close(&analysis, pass_steps(start, &analysis));
}
