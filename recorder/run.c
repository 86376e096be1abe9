#include "recorder/run.h"

#include <sys/wait.h>

#include "recorder/attach/attach.h"
#include "recorder/attach/target.h"
#include "recorder/control/control.h"
#include "recorder/launch/signals.h"
#include "recorder/supervise.h"
#include "utils/log.h"

struct run {
	const struct recorder_config *config;
	const struct run_job *job;
	struct run_outcome *outcome;
	struct program program;
	struct launch launch;
	struct recorder *recorder;
};

static struct error *run_untraced(struct run *run)
{
	pid_t child;
	struct error *err = launch_fork(&run->launch, &child);

	err = err ?: launch_release(&run->launch);
	if (err)
		return err;
	signals_listen(NULL);
	waitpid(child, &run->outcome->wait_status, 0);
	return error_new("%s ran untraced: " STATIC_REFUSAL "; link it dynamically, or add --force "
			 "to trace the programs that it starts",
			 run->program.path);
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

	if (program->is_static || !run->recorder->tracees.image_count)
		refusal = program->lacks_address_space ? ADDRESS_SPACE_REFUSAL
						       : program_hook_refusal(program->path);
	if (refusal)
		notices_gap(notices, 1, "%s ran untraced: %s", program->path, refusal);
	else if (!notices->catalog->session_count && !notices->gaps.count)
		notices_gap(notices, 1,
			    "%s is not traced: it ended before libmcount.so could start",
			    program->path);
}

static struct error *start(const struct run *run, pid_t pid)
{
	run->recorder->tracees.runtime_path = run->launch.runtime;

	struct error *err = recorder_start(run->recorder, pid);

	if (!err)
		control_open(run->recorder);
	return err;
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

static struct error *record_launched(struct run *run)
{
	struct recorder *recorder = run->recorder;
	bool keeps_pid = run->config->launch.keeps_pid;
	pid_t pid;

	if (!run->program.lacks_address_space)
		launch_invite(&run->launch, recorder->listener.invitation);

	struct error *err =
		keeps_pid ? launch_step_aside(&run->launch, &pid) : launch_fork(&run->launch, &pid);

	err = err ?: start(run, pid) ?: launch_release(&run->launch);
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

static struct error *record_attached(struct run *run)
{
	struct recorder *recorder = run->recorder;
	pid_t pid = (pid_t)run->config->pid;
	struct error *err = start(run, pid);

	if (err)
		return err;
	facts_store_start(recorder, &run->program, run->job->command_line);
	err = attach_process(recorder, pid, run->launch.runtime);
	if (!err) {
		if (!run->job->is_quiet)
			log_notice("attached to process %d%s", pid,
				   run->config->duration_ns ? "" : "; Ctrl-C detaches");
		supervise_attached(recorder, run->outcome);
		attach_leave_all(recorder, pid);
	}
	finish(run);
	return err;
}

static struct error *prepare_and_run(struct run *run)
{
	struct store_writer *store = NULL;
	struct error *err = launch_prepare(&run->launch);

	err = err ?: recorder_new(run->config, &run->recorder);
	if (err)
		return err;
	if (run->program.is_static && !run->program.is_go && !run->config->is_forced)
		return run_untraced(run);
	err = open_store(run, &store)
		      ?: recorder_add_sinks(run->recorder, store, run->job->directory,
					    &run->job->sinks);
	return err ?: run->config->pid ? record_attached(run) : record_launched(run);
}

struct error *recorder_run(const struct recorder_config *config, const struct run_job *job,
			   struct run_outcome *outcome)
{
	struct run run = { config, job, outcome, .recorder = NULL };

	*outcome = (struct run_outcome){ .file = -1 };
	launch_guard_descriptors();

	struct error *err = config->pid ? target_vet((pid_t)MIN(config->pid, INT32_MAX),
						     config->is_forced, &run.program)
					: program_find(job->words[0], &run.program);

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
	return err;
}

void run_outcome_free(struct run_outcome *outcome)
{
	cleanup_close(&outcome->file);
	free(outcome->shell_library);
}
