/*
 * control_socket: how a command reaches the recorder of a process that is being traced.
 *
 * The socket is named after the inode of the pool, which shows in the process's map. A client sends
 * one request and gets one reply. Each side answers only to its own user, or to root.
 */
#pragma once

#include <sys/types.h>

#include "utils/bytes.h"

#define CONTROL_VERSION 2
#define CONTROL_LARGEST_MESSAGE (64 << 10)

/* A request is CONTROL_VERSION and one of these. A change adds a varint pid and a change.h. */
enum control_kind {
	CONTROL_CHANGE,
	CONTROL_SNAPSHOT, /* the reply brings a descriptor of the recording */
};

/* A reply is one of these, and a message for the user, which may be empty. */
enum control_outcome {
	CONTROL_DONE,
	CONTROL_FAILED,
};

/* These give a descriptor, or -1. The listener never blocks, and nor do its connections. */
int control_listen(int pool_fd);
int control_connect(pid_t traced);

bool control_peer_is_trusted(int connection, bool is_client);

/* `fd` goes along, unless it is negative. */
bool control_send(int connection, const struct bytes *message, int fd);

/* As recv(). `*fd` is -1 unless one came along; without `fd`, none is taken. */
ssize_t control_receive(int connection, struct bytes *message, int *fd);
