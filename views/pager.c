#include "views/pager.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "utils/memory.h"

#define DEFAULT_PAGER                                                                              \
	"for pager in pager less; do command -v $pager >/dev/null && exec $pager; done; exec cat"

/* Set by pager_start() before it installs finish_and_die(), the signal handler that reads them. */
static volatile pid_t pager_pid;
static volatile int pager_fd = -1;

void pager_finish(void)
{
	if (!pager_pid)
		return;
	close(pager_fd);
	while (waitpid(pager_pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	pager_pid = 0;
}

/* A pager that outlived us would fight the shell for the terminal. */
static void finish_and_die(int number)
{
	pager_finish();
	raise(number);
}

static void outlast_signals(void)
{
	static const int numbers[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP };
	const struct sigaction action = { .sa_handler = finish_and_die, .sa_flags = SA_RESETHAND };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		struct sigaction old;

		if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
			sigaction(numbers[i], &action, NULL);
	}
	/* Leaving the pager early is no failure. */
	signal(SIGPIPE, SIG_IGN);
}

int pager_start(void)
{
	char *command = getenv("PAGER") ?: DEFAULT_PAGER;
	char *words[] = { "sh", "-c", command, NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];
	pid_t pid;

	if (!*command || pipe2(ends, O_CLOEXEC) != 0)
		return -1;
	setenv("LESS", "FRSX", 0);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);

	int failure = posix_spawn(&pid, "/bin/sh", &actions, NULL, words, environ);

	posix_spawn_file_actions_destroy(&actions);
	close(ends[0]);
	if (failure) {
		close(ends[1]);
		return -1;
	}
	pager_fd = ends[1];
	pager_pid = pid;
	outlast_signals();
	return ends[1];
}
