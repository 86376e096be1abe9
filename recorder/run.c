#include "recorder/run.h"

#include "recorder/attach/attach.h"
#include "recorder/attach/family.h"
#include "recorder/attach/static_start.h"
#include "recorder/attach/target.h"
#include "recorder/control/control.h"
#include "recorder/launch/signals.h"
#include "recorder/supervise.h"
#include "trace/sample.h"
#include "utils/log.h"

struct run {
	const struct recorder_config *config;
	const struct run_job *job;
	struct run_outcome *outcome;
	struct program program;
	struct launch launch;
	struct recorder *recorder;
	struct error *refusal; /* why it is only sampled, although that was not asked for */
};

static bool only_samples(const struct run *run)
{
	return run->config->only_samples || run->refusal;
}

/* Gives no store if the job's own sinks take everything. */
static struct error *open_store(const struct run *run, struct store_writer **out)
{
	const struct run_job *job = run->job;

	switch (job->place) {
	case STORE_IN_DIRECTORY:
		return directory_stage_recording(job->directory, &run->recorder->staged, out);
	case STORE_ON_HOST:
		return store_writer_create_remote(job->host, job->port, job->directory, out);
	case STORE_UNNAMED:
		return store_writer_create_unnamed(out, &run->outcome->file);
	default:
		return job->sinks.count && !run->config->ring.size ? NULL
								   : store_writer_create_void(out);
	}
}

static void explain_silence(const struct run *run)
{
	const struct program *program = &run->program;
	struct notices *notices = &run->recorder->notices;
	const char *refusal = NULL;

	if (only_samples(run))
		return;
	if (!run->recorder->tracees.image_count)
		refusal = program->lacks_address_space ? ADDRESS_SPACE_REFUSAL
						       : program_hook_refusal(program->path);
	if (refusal)
		notices_gap(notices, 1, "%s ran untraced: %s", program->path, refusal);
	else if (!notices->catalog->session_count && !notices->gaps.count)
		notices_gap(notices, 1,
			    "%s is not traced: it ended before libmcount.so could start",
			    program->path);
}

static struct error *start(const struct run *run, const struct ids *pids)
{
	struct recorder *recorder = run->recorder;

	recorder->tracees.runtime_path = run->launch.runtime;

	struct error *err = recorder_start(recorder, &run->launch, pids);

	if (err)
		return err;
	if (only_samples(run) && !kernel_takes_samples(recorder->tracees.kernel))
		return error_new("%s", recorder->notices.first_gaps.count
					       ? recorder->notices.first_gaps.items[0]
					       : "there are no samples");
	if (only_samples(run))
		catalog_add_fact(&recorder->pipeline.catalog, ONLY_SAMPLES_FACT, "true");
	if (run->refusal)
		notices_gap(&recorder->notices, 1, "there are only samples: %s",
			    run->refusal->message);
	control_open(recorder);
	return NULL;
}

static void finish(struct run *run)
{
	struct recorder *recorder = run->recorder;
	struct run_outcome *outcome = run->outcome;
	const struct module_file *library = recorder->requests.shell_library;

	control_close(recorder);
	recorder_stop(recorder);
	facts_store_end(recorder, outcome);
	outcome->has_run = true;
	if (library && recorder->store && run->job->place != STORE_NOWHERE) {
		outcome->shell_library = xstrdup(library->path);
		if (outcome->file < 0)
			outcome->file = store_writer_duplicate(recorder->store);
	}

	/* The program has run to its end, so its status stands. */
	struct error *err = recorder_close_store(recorder);

	if (err)
		log_notice("%s; the recording is cut short there", err->message);
	error_free(err);
}

static struct error *release(struct run *run, pid_t pid, bool is_invited)
{
	bool needs_watch = is_invited && run->program.is_static;
	struct exec_watch watch;
	struct error *refusal = needs_watch ? exec_watch_begin(&watch, pid, pid) : NULL;

	launch_release(&run->launch);
	if (refusal)
		notices_gap(&run->recorder->notices, 1, "%s ran untraced: " NO_PTRACE_REFUSAL,
			    run->program.path);
	else if (needs_watch)
		static_start_finish(run->recorder, &watch);
	error_free(refusal);
	return launch_await_exec(&run->launch);
}

static struct error *record_launched(struct run *run)
{
	struct recorder *recorder = run->recorder;
	bool keeps_pid = run->config->launch.keeps_pid;
	bool is_invited = !run->program.lacks_address_space && !only_samples(run);
	pid_t pid;

	if (is_invited)
		launch_invite(&run->launch, recorder->listener.invitation);

	struct error *err =
		keeps_pid ? launch_step_aside(&run->launch, &pid) : launch_fork(&run->launch, &pid);

	err = err ?: start(run, &(struct ids){ &pid, 1, 1 }) ?: release(run, pid, is_invited);
	if (err)
		return err;
	inherited_files_let_go(&recorder->inherited, run->config->leaves_output);
	facts_store_start(recorder, &run->program, run->job->command_line);
	if (keeps_pid)
		supervise_non_child(recorder, pid, run->outcome);
	else
		supervise_child(recorder, pid, run->outcome);
	explain_silence(run);
	finish(run);
	return NULL;
}

static void tell_of_attaching(const struct run *run, size_t count)
{
	const char *ending = run->config->duration_ns ? "" : "; Ctrl-C detaches";

	if (count == 1)
		log_notice("attached to process %d%s", run->config->pids.items[0], ending);
	else
		log_notice("attached to %zu processes%s", count, ending);
}

static struct error *record_attached(struct run *run)
{
	struct recorder *recorder = run->recorder;
	auto_vec struct ids pids = {};

	family_list(run->config, &pids);

	size_t count = pids.count;
	struct error *err = start(run, &pids);

	if (err)
		return err;
	facts_store_start(recorder, &run->program, run->job->command_line);
	err = only_samples(run) ? NULL : family_attach(recorder, &count);
	if (!err) {
		if (!run->job->is_quiet)
			tell_of_attaching(run, count);
		supervise_attached(recorder, only_samples(run) ? &pids : &(struct ids){},
				   run->outcome);
		if (!only_samples(run))
			family_suggest_children(recorder);
	}
	attach_leave_all(recorder);
	finish(run);
	return err;
}

/* Takes the refusal over. A run that was to take samples goes on with those alone. */
static struct error *accept_refusal(struct run *run, struct error *refusal)
{
	if (!refusal || run->refusal || run->config->only_samples) {
		error_free(refusal);
		return NULL;
	}
	if (run->config->kernel.sample_rate && !run->config->culls) {
		run->refusal = refusal;
		return NULL;
	}

	struct error *err = error_new("%s; --sample-only may still profile it", refusal->message);

	error_free(refusal);
	return err;
}

static struct error *find_programs(struct run *run)
{
	const struct recorder_config *config = run->config;
	struct error *err = NULL;

	if (!config->pids.count)
		return program_find(run->job->words[0], &run->program)
			       ?: accept_refusal(run, take_pointer(run->program.refusal));
	for (size_t i = config->pids.count; !err && i--;) {
		program_free(&run->program);
		err = target_identify(config->pids.items[i], &run->program)
			      ?: accept_refusal(
					 run, target_vet(config->pids.items[i], config->is_forced));
	}
	return err;
}

static struct error *prepare_and_run(struct run *run)
{
	struct store_writer *store = NULL;
	struct error *err = launch_prepare(&run->launch);

	err = err ?: recorder_new(run->config, &run->recorder);
	if (err)
		return err;
	err = open_store(run, &store)
		      ?: recorder_add_sinks(run->recorder, store, run->job->directory,
					    &run->job->sinks);
	return err ?: run->config->pids.count ? record_attached(run) : record_launched(run);
}

struct error *recorder_run(const struct recorder_config *config, const struct run_job *job,
			   struct run_outcome *outcome)
{
	struct run run = { config, job, outcome, .recorder = NULL };

	*outcome = (struct run_outcome){ .file = -1 };
	launch_guard_descriptors();

	struct error *err = find_programs(&run);
	struct recorder_config unfiltered = *config;

	/* With no call traced, a filter would drop every sample. */
	unfiltered.filter = (struct filter_options){ .style = config->filter.style };
	if (run.refusal)
		run.config = &unfiltered;
	if (!err) {
		run.launch = (struct launch){ &config->launch, &run.program, job->words,
					      .runtime = NULL };
		signals_take_over();
		err = prepare_and_run(&run);
		if (run.recorder) {
			control_close(run.recorder);
			directory_finish(&run.recorder->staged,
					 err && !run.recorder->pipeline.catalog.task_count);
			recorder_free(run.recorder);
		}
		launch_free(&run.launch);
		signals_listen(NULL);
		signals_give_back();
	}
	program_free(&run.program);
	error_free(run.refusal);
	return err;
}

void run_outcome_free(struct run_outcome *outcome)
{
	cleanup_close(&outcome->file);
	free(outcome->shell_library);
}
