/* snapshot: saves what the flight recorder of a running process holds. */
#include "cmds/command.h"
#include "recorder/control/control_client.h"

struct snapshot_args {
	unsigned pid;
};

static struct error *snapshot_run(void *untyped, struct invocation *invocation)
{
	const struct snapshot_args *args = untyped;

	if (!args->pid || args->pid > INT32_MAX)
		return error_new("name the traced process with -p PID");

	/* The default directory is most likely the one that the recorder writes at its end. */
	return control_snapshot((pid_t)args->pid, invocation->directory_given
							  ? invocation->directory
							  : "snapshot.data");
}

static const struct option_spec snapshot_options[] = {
	OPTION("pid", 'p', "PID", parse_count, struct snapshot_args, pid,
	       "a process that is recorded with --ring; -d defaults to snapshot.data"),
	{},
};

const struct command snapshot_command = {
	.name = "snapshot",
	.summary = "save the newest calls of a process that is recorded with --ring",
	.options = snapshot_options,
	.args_size = sizeof(struct snapshot_args),
	.run = snapshot_run,
};
