#include "trace/net/server.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "trace/net/receiver.h"
#include "trace/net/transfer.h"
#include "utils/clock.h"
#include "utils/log.h"
#include "utils/memory.h"

#define MOST_SENDERS 1024

/* In memory shared with the receivers. Each writes its own progress, which is only a hint. */
struct sender {
	pid_t receiver; /* 0 if the entry is free */
	struct receiver_progress progress;
};

/* The name goes by way of the environment, so that it is never read as a command. */
static void run_command(const char *command, const char *name)
{
	char *words[] = { "sh", "-c", (char *)command, NULL };
	pid_t shell;
	int status = 0;

	setenv("CALLTRAIL_DATA", name, 1);
	signal(SIGXFSZ, SIG_DFL);
	errno = posix_spawn(&shell, "/bin/sh", NULL, NULL, words, environ);
	if (errno || waitpid(shell, &status, 0) < 0)
		log_notice("%s: cannot run --run-cmd: %m", name);
	else if (status)
		log_notice("%s: --run-cmd ended with status %d", name,
			   WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

static void interrupt_accept(int number)
{
	(void)number;
}

static int own_sender;

static void hang_up(int number)
{
	(void)number;
	shutdown(own_sender, SHUT_RD);
}

static _Noreturn void become_receiver(const struct server_options *options, int listener,
				      int socket, struct receiver_progress *progress)
{
	sigset_t none;

	own_sender = socket;
	signal(SIGUSR1, hang_up);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	close(listener);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGXFSZ, SIG_IGN);
	prctl(PR_SET_PDEATHSIG, SIGTERM);

	struct destination destination;
	bool is_stored = receiver_run(socket, options->most_size, &destination, progress);

	signal(SIGUSR1, SIG_IGN);
	close(socket);
	if (is_stored && options->command)
		run_command(options->command, destination.name);
	_exit(0);
}

/* A sender that is between two chunks may only have a quiet program, so it goes last. */
static bool is_more_stalled(const struct receiver_progress *a, const struct receiver_progress *b)
{
	return a->is_between_chunks != b->is_between_chunks ? b->is_between_chunks
							    : a->time < b->time;
}

/* Returns a free entry. If there is none, it disconnects the sender that was silent longest. */
static struct sender *make_room(struct sender *senders)
{
	struct sender *worst = senders;

	for (struct sender *each = senders; each < senders + MOST_SENDERS; each++) {
		if (!each->receiver)
			return each;
		if (is_more_stalled(&each->progress, &worst->progress))
			worst = each;
	}
	log_notice("%d senders are connected: dropping the one that has stalled longest",
		   MOST_SENDERS);
	kill(worst->receiver, SIGUSR1);
	return worst;
}

static void reap(struct sender *senders)
{
	for (pid_t ended; (ended = waitpid(-1, NULL, WNOHANG)) > 0;)
		for (size_t i = 0; i < MOST_SENDERS; i++)
			if (senders[i].receiver == ended)
				senders[i].receiver = 0;
}

static struct error *serve(const struct server_options *options, int listener)
{
	struct sender *senders = mmap(NULL, MOST_SENDERS * sizeof(*senders), PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	sigset_t until_handled;

	if (senders == MAP_FAILED)
		return error_errno("cannot make the table of senders");
	sigemptyset(&until_handled);
	sigaddset(&until_handled, SIGUSR1);
	sigprocmask(SIG_BLOCK, &until_handled, NULL);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = interrupt_accept }, NULL);
	for (;;) {
		auto_close int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

		/* Any other failure is that of one connection. */
		if (socket < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
			return error_errno("cannot accept a sender");
		reap(senders);
		if (socket < 0)
			continue;

		struct sender *sender = make_room(senders);

		*sender = (struct sender){ .progress.time = clock_ns(CLOCK_MONOTONIC) };

		pid_t child = fork();

		if (child < 0)
			receiver_refuse(socket, error_errno("cannot start a process"));
		else if (!child)
			become_receiver(options, listener, socket, &sender->progress);
		else
			sender->receiver = child;
	}
}

struct error *server_run(const struct server_options *options, const char *directory)
{
	auto_close int listener = -1;
	struct error *err = transfer_listen(options->address ?: "127.0.0.1",
					    options->port ?: TRANSFER_DEFAULT_PORT, &listener);

	if (err)
		return err;
	if ((mkdir(directory, 0700) && errno != EEXIST) || chdir(directory) || access(".", W_OK))
		return error_errno("cannot store recordings in %s", directory);

	auto_free char *address = transfer_address(listener, false);

	log_notice("listening on %s", address);
	return serve(options, listener);
}
