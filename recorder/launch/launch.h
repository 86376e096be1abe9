/* launch: starts the program with libmcount, and with all else as it would have been. */
#pragma once

#include <sys/types.h>

#include "recorder/launch/program.h"
#include "utils/vec.h"

struct launch_config {
	const char *runtime_directory;
	bool keeps_cet, keeps_pid, fixes_addresses;
};

struct launch {
	const struct launch_config *options;
	const struct program *program;
	char **arguments;
	char *runtime;  /* libmcount's path */
	int runtime_fd; /* if LD_PRELOAD must name it by way of /proc */
	VEC(char *) environment;
	int start_pipe, error_pipe; /* pipes to and from the child */
};

/* Keeps the tool's own files off descriptors 0 to 2, which the program must find closed. */
void launch_guard_descriptors(void);

/* The absolute path of libmcount. `directory` may be NULL. */
struct error *launch_find_runtime(const char *directory, char **path);

/* The caller has filled in the first three fields. */
struct error *launch_prepare(struct launch *launch);
void launch_invite(struct launch *launch, const char *invitation);

/* What LD_PRELOAD says for libmcount. */
char *launch_preload_name(const struct launch *launch, pid_t recorder) NEVER_NULL;

/* The child waits until launch_release(). launch_await_exec() then fails if exec does. */
struct error *launch_fork(struct launch *launch, pid_t *child);
void launch_release(struct launch *launch);
struct error *launch_await_exec(struct launch *launch);

/*
 * For --keep-pid: returns in a new process that is no child of the old one, which waits for
 * launch_release() and then becomes the program.
 */
struct error *launch_step_aside(struct launch *launch, pid_t *program);

void launch_free(struct launch *launch);
