/* door: the socket at which new program images ask for the pool (wire/welcome.h). Never blocks. */
#pragma once

#include <sys/types.h>

#include "utils/vec.h"
#include "wire/welcome.h"

struct door {
	int fd;
	char invitation[INVITATION_SIZE + 1];
	VEC(int) waiting; /* connections that have not greeted yet */
};

struct visitor {
	int fd;
	pid_t pid;        /* as we see it */
	uint32_t own_pid; /* as it sees itself */
	uint32_t version;
};

struct error *door_open(struct door *door);
void door_close(struct door *door);

/* From now on, the calling process gets SIGIO when door_next() has something to do. */
void door_listen(const struct door *door);

/* Takes over a connection that was made in another way. */
void door_adopt(struct door *door, int fd);

/* Someone who has greeted with the secret. The caller closes its descriptor. */
bool door_next(struct door *door, struct visitor *out);

bool door_welcome(const struct visitor *visitor, const struct welcome *welcome, int pool_fd);
