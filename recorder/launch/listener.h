/* listener: the socket at which new program images ask for the pool (wire/welcome.h). Never blocks.
 */
#pragma once

#include <sys/types.h>

#include "utils/vec.h"
#include "wire/welcome.h"

struct listener {
	int fd;
	char invitation[INVITATION_SIZE + 1];
	VEC(int) waiting; /* connections that have not greeted yet */
};

struct client {
	int fd;
	pid_t pid;        /* as we see it */
	uint32_t own_pid; /* as it sees itself */
	uint32_t version;
};

struct error *listener_open(struct listener *listener);
void listener_close(struct listener *listener);

/* From now on, the calling process gets SIGIO when listener_next() has something to do. */
void listener_listen(const struct listener *listener);

/* Takes over a connection that was made in another way. */
void listener_adopt(struct listener *listener, int fd);

/* Someone who has greeted with the secret. The caller closes its descriptor. */
bool listener_next(struct listener *listener, struct client *out);

bool listener_welcome(const struct client *client, const struct welcome *welcome, int pool_fd);
