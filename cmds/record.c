#include "cmds/record.h"

#include <sys/wait.h>

#include "recorder/attach/attach.h"
#include "recorder/attach/target.h"
#include "recorder/control/control.h"
#include "recorder/control/control_client.h"
#include "recorder/kernel/event_choice.h"
#include "recorder/launch/signals.h"
#include "recorder/supervise.h"
#include "recorder/thin_shell.h"
#include "utils/log.h"

struct run {
	const struct record_args *args;
	struct invocation *invocation;
	struct program program;
	struct launch launch;
	struct recorder *recorder;
	struct run_outcome outcome;
};

static void pass_on_status(struct invocation *invocation, int status)
{
	invocation->exit_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	invocation->exit_status =
		WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static struct error *run_untraced(struct run *run)
{
	pid_t child;
	int status = 0;
	struct error *err = launch_fork(&run->launch, &child);

	err = err ?: launch_release(&run->launch);
	if (err)
		return err;
	signals_listen(NULL);
	waitpid(child, &status, 0);
	pass_on_status(run->invocation, status);
	return error_new("%s ran untraced: " STATIC_REFUSAL "; link it dynamically, or add --force "
			 "to trace the programs that it starts",
			 run->program.path);
}

static struct error *open_store(const struct run *run, int *unnamed_file, struct store_writer **out)
{
	if (run->args->port && !run->args->host)
		return error_new("--port needs --host");
	if (run->args->host && (unnamed_file || run->args->relay))
		return error_new("--host goes with `calltrail record` only");
	if (run->args->records_nothing)
		return store_writer_create_void(out);
	if (unnamed_file)
		return store_writer_create_unnamed(out, unnamed_file);
	if (run->args->host)
		return store_writer_create_remote(run->args->host, run->args->port,
						  run->invocation->directory, out);
	return directory_stage_recording(run->invocation->directory, &run->recorder->staged, out);
}

static void explain_silence(const struct run *run)
{
	const struct program *program = &run->program;
	struct ledger *ledger = &run->recorder->ledger;
	const char *refusal = NULL;

	if (program->is_static || !run->recorder->tracees.image_count)
		refusal = program->lacks_address_space ? ADDRESS_SPACE_REFUSAL
						       : program_hook_refusal(program->path);
	if (refusal)
		ledger_gap(ledger, 1, "%s ran untraced: %s", program->path, refusal);
	else if (!ledger->session_count && !ledger->gaps_told.count)
		ledger_gap(ledger, 1, "%s is not traced: it ended before libmcount.so could start",
			   program->path);
}

/* After the fork, so that the program inherits nothing of what the script does. */
static struct error *start_script(const struct run *run)
{
	const struct script_start start = { run->args->script.path, true, run->invocation->words,
					    run->args->filter.style };

	return start.path ? script_open(&start, &run->recorder->ledger.scripting.script) : NULL;
}

static struct error *finish(struct run *run)
{
	struct recorder *recorder = run->recorder;

	control_close(recorder);
	recorder_stop(recorder);
	facts_store_end(recorder, &run->outcome);
	if (run->args->prints_usage)
		facts_print_usage(&run->outcome);

	const struct module_file *library = recorder->requests.shell_library;
	auto_close int store = library ? store_writer_duplicate(recorder->ledger.store) : -1;

	/* The program has run to its end, so its status stands. */
	struct error *err = recorder_close_store(recorder);

	if (store >= 0)
		thin_shell_advise(library, store);
	if (err)
		log_notice("%s; the recording is cut short there", err->message);
	error_free(err);
	return scripting_finish(&recorder->ledger.scripting);
}

static struct error *record_run(struct run *run, struct store_writer *store)
{
	struct recorder *recorder = run->recorder;
	bool keeps_pid = run->args->launch.keeps_pid;
	pid_t pid;

	recorder_take_store(recorder, store);
	if (!run->program.lacks_address_space)
		launch_invite(&run->launch, recorder->listener.invitation);

	struct error *err =
		keeps_pid ? launch_step_aside(&run->launch, &pid) : launch_fork(&run->launch, &pid);

	err = err ?: start_script(run);
	if (err)
		return err;
	kernel_start(recorder->tracees.kernel,
		     &(struct kernel_target){ (uint32_t)pid, .clock = record_clock_id(run->args),
					      run->args->symbol_directory });
	recorder_start(recorder);
	control_open(recorder);
	err = launch_release(&run->launch);
	if (err)
		return err;
	inherited_files_let_go(&recorder->inherited,
			       run->args->prints_nothing && !run->args->script.path);
	facts_store_start(recorder, &run->program, run->invocation->command_line);
	if (keeps_pid)
		supervise_non_child(recorder, pid, &run->outcome);
	else
		supervise_child(recorder, pid, &run->outcome);
	pass_on_status(run->invocation, run->outcome.wait_status);
	explain_silence(run);
	return finish(run);
}

static struct error *record_attached(struct run *run, struct store_writer *store)
{
	struct recorder *recorder = run->recorder;
	pid_t pid = (pid_t)run->args->pid;

	recorder_take_store(recorder, store);

	struct error *err = start_script(run);

	if (err)
		return err;
	kernel_start(recorder->tracees.kernel,
		     &(struct kernel_target){ (uint32_t)pid, true, record_clock_id(run->args),
					      run->args->symbol_directory });
	recorder_start(recorder);
	control_open(recorder);
	facts_store_start(recorder, &run->program, run->invocation->command_line);
	err = attach_process(recorder, pid, run->launch.runtime);
	if (!err) {
		if (!run->args->relay)
			log_notice("attached to process %d%s", pid,
				   run->args->duration_ns ? "" : "; Ctrl-C detaches");
		supervise_attached(recorder, &run->outcome);
		attach_leave_all(recorder, pid);
	}

	struct error *later = finish(run);

	error_free(err ? later : NULL);
	return err ?: later;
}

static struct error *prepare_and_run(struct run *run, int *unnamed_file, bool *has_recorded)
{
	struct store_writer *store = NULL;
	struct error *err = launch_prepare(&run->launch);

	err = err ?: recorder_new(run->args, &run->recorder);
	if (err)
		return err;
	if (run->program.is_static && !run->program.is_go && !run->args->is_forced)
		return run_untraced(run);
	err = open_store(run, unnamed_file, &store)
		      ?: (run->args->pid ? record_attached : record_run)(run, store);
	*has_recorded = !err && !run->args->records_nothing;
	return err;
}

static struct error *find_subject(const struct record_args *args,
				  const struct invocation *invocation, struct program *out)
{
	if (!args->pid && !invocation->word_count)
		return error_new(
			"name the program to trace, as in `calltrail record ./program`, or "
			"a process with -p");
	if (!args->pid)
		return program_find(invocation->words[0], out);
	if (invocation->word_count)
		return error_new("give either -p or a program, not both");
	if (args->signals.mask || args->launch.keeps_pid)
		return error_new("-p cannot go with %s",
				 args->signals.mask ? "--signal" : "--keep-pid");
	return target_vet((pid_t)MIN(args->pid, INT32_MAX), args->is_forced, out);
}

static struct error *list_events(const char *name)
{
	struct program program = {};
	struct error *err = name && !strchr(name, '/') ? program_find(name, &program) : NULL;

	err = err ?: event_choice_list(program.path ?: name);
	program_free(&program);
	return err;
}

struct error *record_program(const struct record_args *args, struct invocation *invocation,
			     int *unnamed_file, bool *has_recorded)
{
	struct run run = { args, invocation, .recorder = NULL };

	*has_recorded = false;
	if (args->kernel.lists_events)
		return list_events(invocation->words[0]);
	launch_guard_descriptors();

	bool is_traced = false;
	struct error *err = NULL;

	if (args->pid && !invocation->word_count)
		err = control_change((pid_t)MIN(args->pid, INT32_MAX), args, &is_traced);
	if (is_traced)
		return err;
	err = find_subject(args, invocation, &run.program);
	if (!err) {
		run.launch = (struct launch){ &args->launch, &run.program, invocation->words,
					      .runtime = NULL };
		signals_take_over();
		err = prepare_and_run(&run, unnamed_file, has_recorded);
		if (run.recorder) {
			control_close(run.recorder);
			directory_finish(&run.recorder->staged,
					 err && !run.recorder->ledger.task_count);
			recorder_free(run.recorder);
		}
		launch_free(&run.launch);
		signals_listen(NULL);
		signals_give_back();
	}
	program_free(&run.program);
	return err;
}

struct error *record_relay(struct record_args *args, struct invocation *invocation,
			   struct relay *relay)
{
	bool has_recorded;

	args->relay = relay;
	args->records_nothing = true;
	return record_program(args, invocation, NULL, &has_recorded);
}

static struct error *record_command_run(void *untyped, struct invocation *invocation)
{
	struct record_args *args = untyped;
	bool has_recorded;

	args->flight.directory = invocation->directory;
	args->prints_nothing = true;
	return record_program(args, invocation, NULL, &has_recorded);
}

const struct command record_command = {
	.name = "record",
	.summary = "run a program and record its calls",
	.operands = "(PROGRAM [ARGUMENT...] | -p PID)",
	.runs_program = true,
	.options = record_option_table,
	.args_size = sizeof(struct record_args),
	.run = record_command_run,
};
