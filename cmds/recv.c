/* recv: stores the recordings that `record --host` sends. Each sender gets a process of its own. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "cmds/command.h"
#include "cmds/inbox.h"
#include "trace/store_format.h"
#include "trace/transfer.h"
#include "utils/log.h"

#define MOST_SENDERS 64
#define PIECE_SIZE (64 << 10)

struct recv_args {
	const char *address, *port, *command;
	uint64_t most_size;
};

struct reception {
	int socket;
	struct inbox_place place;
	uint64_t size; /* up to the end of the last whole chunk */
};

static struct error *store(const struct reception *reception, const void *data, size_t size)
{
	for (ssize_t done = 0, written; done < (ssize_t)size; done += written) {
		written = write(reception->place.file, (const char *)data + done,
				size - (size_t)done);
		if (written <= 0)
			return error_errno("cannot write %s", reception->place.name);
	}
	return NULL;
}

static struct error *take(const struct reception *reception, void *data, size_t size)
{
	if (!transfer_receive(reception->socket, data, size))
		return error_new("the connection ended before the recording did");
	return NULL;
}

/* Only the frame is checked here. What lies in it is for readers to check, as in any file. */
static struct error *copy_chunk(struct reception *reception, uint64_t most_size, bool *is_last)
{
	static uint8_t piece[PIECE_SIZE];
	struct store_chunk chunk;
	struct error *err = take(reception, &chunk, sizeof(chunk));

	if (err)
		return err;
	if (chunk.magic != STORE_CHUNK_MAGIC || chunk.body_size > STORE_MAX_PART_SIZE)
		return error_new("a chunk is damaged or too large");

	uint64_t left = (uint64_t)chunk.index_size + chunk.body_size;
	uint64_t end = reception->size + sizeof(chunk) + left;

	if (most_size && end > most_size)
		return error_new("the recording has reached --max-size");
	err = store(reception, &chunk, sizeof(chunk));
	for (size_t size; !err && left; left -= size) {
		size = MIN(left, PIECE_SIZE);
		err = take(reception, piece, size) ?: store(reception, piece, size);
	}
	if (!err)
		reception->size = end;
	*is_last = chunk.type == STORE_END;
	return err;
}

static struct error *copy_recording(struct reception *reception, uint64_t most_size)
{
	struct store_header header;
	struct error *err = take(reception, &header, sizeof(header));

	if (!err && memcmp(header.magic, STORE_MAGIC, sizeof(header.magic)) != 0)
		err = error_new("what was sent is not a recording");
	err = err ?: store(reception, &header, sizeof(header));
	reception->size = err ? 0 : sizeof(header);
	for (bool is_last = false; !err && !is_last;)
		err = copy_chunk(reception, most_size, &is_last);

	/* Readers ignore a partial chunk, so a failure here does no harm. */
	(void)!ftruncate(reception->place.file, (off_t)reception->size);
	return err;
}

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

static void refuse(int socket, struct error *err)
{
	auto_free char *peer = transfer_address(socket, true);

	transfer_answer(socket, err);
	log_notice("refused %s: %s", peer, err->message);
	error_free(err);
}

static void receive(const struct recv_args *args, int socket)
{
	auto_free char *peer = transfer_address(socket, true);
	auto_cleanup(inbox_leave_place) struct inbox_place place = { NULL, -1, -1 };
	char wanted[TRANSFER_NAME_SIZE];
	struct error *err = transfer_take_greeting(socket, wanted);

	err = err ?: inbox_take_place(wanted, &place);
	if (err)
		return refuse(socket, err);
	log_notice("%s: receiving from %s", place.name, peer);
	transfer_answer(socket, NULL);

	struct reception reception = { socket, place, 0 };

	err = copy_recording(&reception, args->most_size);
	log_notice("%s: stored %" PRIu64 " bytes%s%s", place.name, reception.size,
		   err ? ", cut short: " : "", err ? err->message : "");
	transfer_answer(socket, err);
	error_free(err);
	close(socket);
	if (!reception.size) {
		unlinkat(place.directory, STORE_FILE_NAME, 0);
		rmdir(place.name);
	} else if (args->command) {
		run_command(args->command, place.name);
	}
}

static void interrupt_accept(int number)
{
	(void)number;
}

static _Noreturn void become_receiver(const struct recv_args *args, int listener, int socket)
{
	close(listener);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGXFSZ, SIG_IGN);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	receive(args, socket);
	_exit(0);
}

static struct error *serve(const struct recv_args *args, int listener)
{
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = interrupt_accept }, NULL);
	for (unsigned senders = 0;;) {
		auto_close int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
		pid_t child = -1;

		/* Any other failure is that of one connection. */
		if (socket < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
			return error_errno("cannot accept a sender");
		while (senders && waitpid(-1, NULL, WNOHANG) > 0)
			senders--;
		if (socket < 0)
			continue;
		if (senders == MOST_SENDERS)
			refuse(socket, error_new("%d senders are being served", MOST_SENDERS));
		else if ((child = fork()) < 0)
			refuse(socket, error_errno("cannot start a process"));
		else if (!child)
			become_receiver(args, listener, socket);
		senders += child > 0;
	}
}

static struct error *recv_run(void *untyped, struct invocation *invocation)
{
	const struct recv_args *args = untyped;
	const char *directory = invocation->directory_given ? invocation->directory : ".";
	auto_close int listener = -1;
	struct error *err = transfer_listen(args->address ?: "127.0.0.1",
					    args->port ?: TRANSFER_DEFAULT_PORT, &listener);

	if (err)
		return err;
	if ((mkdir(directory, 0700) && errno != EEXIST) || chdir(directory) || access(".", W_OK))
		return error_errno("cannot store recordings in %s", directory);

	auto_free char *address = transfer_address(listener, false);

	log_notice("listening on %s", address);
	return serve(args, listener);
}

static const struct option_spec recv_options[] = {
	OPTION("bind", 0, "ADDRESS", parse_text, struct recv_args, address,
	       "listen there (default: 127.0.0.1); whoever can connect can send"),
	OPTION("port", 0, "N", parse_port, struct recv_args, port,
	       "listen on this port (default: " TRANSFER_DEFAULT_PORT "); 0 is any free one"),
	OPTION("run-cmd", 0, "COMMAND", parse_text, struct recv_args, command,
	       "run this shell command after each recording, which $CALLTRAIL_DATA names"),
	OPTION("max-size", 0, "SIZE", parse_size, struct recv_args, most_size,
	       "cut a recording short before it grows larger"),
	{},
};

const struct command recv_command = {
	.name = "recv",
	.summary = "store the recordings that `record --host` sends",
	.options = recv_options,
	.args_size = sizeof(struct recv_args),
	.run = recv_run,
};
