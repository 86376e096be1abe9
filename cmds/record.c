#include "cmds/record.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "recorder/control/control_client.h"
#include "recorder/kernel/event_choice.h"
#include "recorder/run.h"
#include "utils/clock.h"
#include "views/script/script_sink.h"
#include "views/text/library_hint.h"

static void print_time(const char *title, uint64_t ns)
{
	fprintf(stderr, "%12s: %" PRIu64 ".%09" PRIu64 " sec\n", title, ns / NS_PER_SECOND,
		ns % NS_PER_SECOND);
}

static void print_usage(const struct run_outcome *outcome)
{
	print_time("elapsed time", outcome->elapsed_ns);
	if (outcome->has_usage) {
		print_time("system time", timeval_ns(outcome->usage.ru_stime));
		print_time("user time", timeval_ns(outcome->usage.ru_utime));
	}
}

static void pass_on_status(struct invocation *invocation, int status)
{
	invocation->exit_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	invocation->exit_status =
		WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static struct error *list_events(const char *name)
{
	struct program program = {};
	struct error *err = name && !strchr(name, '/') ? program_find(name, &program) : NULL;

	err = err ?: event_choice_list(program.path ?: name);
	program_free(&program);
	return err;
}

static struct error *check_job(const struct record_args *args, const struct run_job *job)
{
	if (!args->config.pids.count && !*job->words)
		return error_new(
			"name the program to trace, as in `calltrail record ./program`, or "
			"a process with -p");
	if (args->config.pids.count && *job->words)
		return error_new("give either -p or a program, not both");
	if (args->config.ring.size && !args->config.filter.has_no_view)
		return error_new("--ring is an option of `calltrail record`");
	if (args->host && (job->place == STORE_UNNAMED || job->sinks.count))
		return error_new("--host goes with `calltrail record` only");
	return NULL;
}

static struct error *run_job(const struct record_args *args, struct invocation *invocation,
			     struct run_job job, struct run_outcome *outcome)
{
	const struct script_start start = { args->script.path, true, invocation->words,
					    args->config.filter.style };
	struct script_sink *script = NULL;
	struct recorder_config config;
	struct error *err =
		check_job(args, &job) ?: record_args_resolve(args, job.sinks.count, &config);

	if (err)
		return err;
	if (start.path)
		script = script_sink_new(&start, &job.sinks.items[job.sinks.count++]);
	if (args->records_nothing)
		job.place = STORE_NOWHERE;
	else if (args->host)
		job.place = STORE_ON_HOST;
	err = recorder_run(&config, &job, outcome);
	pass_on_status(invocation, outcome->wait_status);
	if (outcome->has_run && args->prints_usage)
		print_usage(outcome);
	if (outcome->shell_library && outcome->file >= 0)
		library_hint(outcome->shell_library, outcome->file);

	struct error *later = script_sink_close(script);

	error_free(err ? later : NULL);
	return err ?: later;
}

static struct error *record(const struct record_args *args, struct invocation *invocation,
			    struct run_job job, int *unnamed_file, bool *has_recorded)
{
	auto_cleanup(run_outcome_free) struct run_outcome outcome = { .file = -1 };
	struct error *err = NULL;
	bool is_traced = false;

	*has_recorded = false;
	if (args->lists_events)
		return list_events(invocation->words[0]);
	if (args->config.pids.count && !invocation->word_count && !args->config.only_samples)
		err = control_change(&args->config, job.sinks.count || args->script.path,
				     &is_traced);
	if (is_traced)
		return err;
	job.words = invocation->words;
	job.command_line = invocation->command_line;
	job.directory = invocation->directory;
	job.host = args->host;
	job.port = args->port;
	err = run_job(args, invocation, job, &outcome);
	*has_recorded = !err && !args->records_nothing;
	if (unnamed_file) {
		*unnamed_file = outcome.file;
		outcome.file = -1;
	}
	return err;
}

struct error *record_program(const struct record_args *args, struct invocation *invocation,
			     int *unnamed_file, bool *has_recorded)
{
	const struct run_job job = { .place = unnamed_file ? STORE_UNNAMED : STORE_IN_DIRECTORY };

	return record(args, invocation, job, unnamed_file, has_recorded);
}

struct error *record_relay(struct record_args *args, struct invocation *invocation,
			   struct relay *relay)
{
	struct run_job job = { .place = STORE_NOWHERE, .is_quiet = true };
	bool has_recorded;

	sinks_add(&job.sinks, relay_start(relay));
	return record(args, invocation, job, NULL, &has_recorded);
}

static struct error *record_command_run(void *untyped, struct invocation *invocation)
{
	struct record_args *args = untyped;
	bool has_recorded;

	args->config.leaves_output = args->config.filter.has_no_view = true;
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
