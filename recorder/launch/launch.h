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
	char *runtime;  /* as LD_PRELOAD names it */
	int runtime_fd; /* if that is by way of /proc */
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

/* The child waits until launch_release(), which fails if exec does. */
struct error *launch_fork(struct launch *launch, pid_t *child);
struct error *launch_release(struct launch *launch);

/*
 * For --keep-pid: returns in a new process that is no child of the old one, which waits for
 * launch_release() and then becomes the program.
 */
struct error *launch_step_aside(struct launch *launch, pid_t *program);

void launch_free(struct launch *launch);
