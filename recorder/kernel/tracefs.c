#include "recorder/kernel/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "utils/clock.h"
#include "utils/file.h"

#define BUSY_WAIT_US 10000
#define MOST_BUSY_WAITS 3000

struct tracefs {
	int fd;
	int undoer_socket;
	pid_t undoer;
	char name[48];
};

struct undoing {
	int flags; /* for open(), or O_DIRECTORY to remove one */
	char path[128], text[128];
};

static int open_mounted(const char *path)
{
	struct statfs status;

	errno = 0;
	if (!statfs(path, &status) && status.f_type == TRACEFS_MAGIC)
		return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return -1;
}

static int mount_unseen(void)
{
	auto_close int setup = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (setup < 0 || syscall(SYS_fsconfig, setup, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return (int)syscall(SYS_fsmount, setup, FSMOUNT_CLOEXEC, 0);
}

struct error *tracefs_open(struct tracefs **out)
{
	int fd = open_mounted("/sys/kernel/tracing");

	if (fd < 0 && errno == EACCES)
		return error_errno("tracefs, at /sys/kernel/tracing, is for root");
	if (fd < 0 && (fd = open_mounted("/sys/kernel/debug/tracing")) < 0 &&
	    (fd = mount_unseen()) < 0)
		return error_errno("tracefs is not mounted at /sys/kernel/tracing, and cannot be");
	*out = xcalloc(1, sizeof(**out));
	(*out)->fd = fd;
	(*out)->undoer_socket = -1;
	/* A pid is unique within its namespace only. */
	snprintf((*out)->name, sizeof((*out)->name), "calltrail_%d_%x", getpid(),
		 (unsigned)(clock_ns(CLOCK_MONOTONIC) % NS_PER_SECOND));
	return NULL;
}

void tracefs_close(struct tracefs *tracefs)
{
	if (!tracefs)
		return;
	if (tracefs->undoer_socket >= 0) {
		shutdown(tracefs->undoer_socket, SHUT_WR);
		while (waitpid(tracefs->undoer, NULL, __WCLONE) < 0 && errno == EINTR)
			continue;
		close(tracefs->undoer_socket);
	}
	close(tracefs->fd);
	free(tracefs);
}

int tracefs_fd(const struct tracefs *tracefs)
{
	return tracefs->fd;
}

const char *tracefs_own_name(const struct tracefs *tracefs)
{
	return tracefs->name;
}

/* A recorder that was killed may not have closed all its files yet. */
static void undo(int top, const struct undoing *undoing)
{
	for (int i = 0; i < MOST_BUSY_WAITS; i++) {
		bool is_done = undoing->flags == O_DIRECTORY
				       ? !unlinkat(top, undoing->path, AT_REMOVEDIR)
				       : file_write_text(top, undoing->path, undoing->flags,
							 undoing->text);

		if (is_done || errno != EBUSY)
			return;
		usleep(BUSY_WAIT_US);
	}
}

static _Noreturn void run_undoer(int top, int socket)
{
	VEC(struct undoing) undoings = {};
	struct undoing undoing;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	file_close_all_but(top, socket);
	while (recv(socket, &undoing, sizeof(undoing), 0) == sizeof(undoing))
		vec_push(&undoings, undoing);
	while (undoings.count)
		undo(top, &undoings.items[--undoings.count]);
	_exit(0);
}

struct error *tracefs_prepare_changes(struct tracefs *tracefs)
{
	int sockets[2];

	if (tracefs->undoer_socket >= 0)
		return NULL;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return error_errno("cannot make a socket");

	/* It ends without a signal, so that it is no child to whoever waits for the program. */
	tracefs->undoer = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);
	if (!tracefs->undoer)
		run_undoer(tracefs->fd, sockets[1]);
	close(sockets[1]);
	if (tracefs->undoer < 0) {
		close(sockets[0]);
		return error_errno("cannot start the process that restores tracefs");
	}
	tracefs->undoer_socket = sockets[0];
	return NULL;
}

static bool plan_undoing(struct tracefs *tracefs, int flags, const char *path, const char *text)
{
	struct undoing undoing = { .flags = flags };

	errno = ENAMETOOLONG;
	return snprintf(undoing.path, sizeof(undoing.path), "%s", path) <
		       (int)sizeof(undoing.path) &&
	       snprintf(undoing.text, sizeof(undoing.text), "%s", text) <
		       (int)sizeof(undoing.text) &&
	       send(tracefs->undoer_socket, &undoing, sizeof(undoing), MSG_NOSIGNAL) > 0;
}

static struct error *change(struct tracefs *tracefs, int flags, const char *path, const char *text,
			    const char *undoing)
{
	if (undoing && plan_undoing(tracefs, flags, path, undoing) &&
	    file_write_text(tracefs->fd, path, flags, text))
		return NULL;
	return error_errno("cannot write %s in tracefs", path);
}

struct error *tracefs_set(struct tracefs *tracefs, const char *path, const char *text,
			  const char *undoing)
{
	auto_free char *before = undoing ? NULL : file_read_text(tracefs->fd, path);

	return change(tracefs, O_TRUNC, path, text, undoing ?: before);
}

struct error *tracefs_append(struct tracefs *tracefs, const char *path, const char *text,
			     const char *undoing)
{
	return change(tracefs, O_APPEND, path, text, undoing);
}

struct error *tracefs_make_directory(struct tracefs *tracefs, const char *path)
{
	if (plan_undoing(tracefs, O_DIRECTORY, path, "") && !mkdirat(tracefs->fd, path, 0700))
		return NULL;
	return error_errno("cannot make %s in tracefs", path);
}
