#include "recorder/launch/signal_witness.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "binary/process/process.h"
#include "utils/thread.h"

/* Another program than ours, which `pkill calltrail` and the like pass by. */
static pid_t spawn_reader(int input, bool in_own_group)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all;
	pid_t pid;

	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK |
						      (in_own_group ? POSIX_SPAWN_SETPGROUP : 0));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, input, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, input, STDERR_FILENO);
	if (posix_spawn(&pid, SIGNAL_WITNESS_PATH, &actions, &attributes, (char *[]){ "cat", NULL },
			(char *[]){ NULL }))
		pid = 0;
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return pid;
}

static bool has_left_our_group(pid_t pid)
{
	return getpgid(pid) != getpgrp();
}

/* Bit 0 stands for signal 1. */
static uint64_t pending_signals(pid_t pid)
{
	auto_free char *pending = pid ? process_status(pid, "ShdPnd") : NULL;

	return pending ? strtoull(pending, NULL, 16) : 0;
}

/* In a thread of its own, so that the program stays the only child of the tool's first thread. */
static void *be_parent(void *untyped)
{
	struct signal_witness *witness = untyped;
	pid_t pid = witness->pid =
		spawn_reader(witness->input[0], has_left_our_group(witness->program));

	sem_post(&witness->has_started);
	if (pid)
		waitid(P_PID, (id_t)pid, &(siginfo_t){}, WEXITED | WNOWAIT);
	return NULL;
}

void signal_witness_start(struct signal_witness *witness, pid_t program)
{
	*witness = (struct signal_witness){ .program = program, .input = { -1, -1 } };
	sem_init(&witness->has_started, false, 0);
	witness->has_parent = !pipe2(witness->input, O_CLOEXEC) &&
			      thread_start(&witness->parent, be_parent, witness);
	if (witness->has_parent)
		TEMP_FAILURE_RETRY(sem_wait(&witness->has_started));
	if (witness->pid && has_left_our_group(witness->pid))
		witness->got_in_our_group = pending_signals(witness->pid);
}

void signal_witness_stop(struct signal_witness *witness)
{
	if (witness->pid)
		kill(witness->pid, SIGKILL);
	if (witness->has_parent)
		pthread_join(witness->parent, NULL);
	if (witness->pid)
		waitpid(witness->pid, NULL, 0);
	cleanup_close(&witness->input[0]);
	cleanup_close(&witness->input[1]);
}

static void restart(struct signal_witness *witness)
{
	signal_witness_stop(witness);
	signal_witness_start(witness, witness->program);
}

void signal_witness_follow(struct signal_witness *witness)
{
	if (witness->pid &&
	    has_left_our_group(witness->program) != has_left_our_group(witness->pid))
		restart(witness);
}

bool signal_witness_take(struct signal_witness *witness, int number)
{
	uint64_t bit = 1ULL << (number - 1);

	if (!(pending_signals(witness->pid) & bit))
		return false;

	/* The program may have left the group since the last look. */
	bool was_beside =
		has_left_our_group(witness->program) == has_left_our_group(witness->pid) &&
		!(witness->got_in_our_group & bit);

	restart(witness);
	return was_beside;
}
