/*
 * transfer: the TCP protocol between `record --host` and `recv`. Both ends use it.
 *
 * The sender sends a greeting with a name, and gets an answer. It then sends the bytes of the
 * recording, shuts its side down, and gets a second answer. An answer is one line: empty for
 * success, or else the reason for the failure.
 */
#pragma once

#include "utils/base.h"
#include "utils/error.h"

#define TRANSFER_DEFAULT_PORT "8090"
#define TRANSFER_NAME_SIZE 128

/* On success, `out` is a socket that is ready for the recording. */
struct error *transfer_connect(const char *host, const char *port, const char *name, int *out);

/* All of it, or false with errno set. It gives up on a receiver that takes nothing for long. */
bool transfer_send(int socket, const void *data, size_t size);

/* Why a send has just failed. It quotes the receiver's answer, if there is one. */
struct error *transfer_explain(int socket);

/* Waits until the receiver has stored it all. */
struct error *transfer_finish(int socket);

/* Port "0" is any free one. */
struct error *transfer_listen(const char *address, const char *port, int *out);

/* A new string such as 127.0.0.1:8090, for this end of the socket or the other. */
char *transfer_address(int socket, bool of_peer);

/* All of it, or false if the connection ends first. */
bool transfer_receive(int socket, void *data, size_t size);

/* The name is text, and otherwise whatever the sender chose. */
struct error *transfer_take_greeting(int socket, char name[TRANSFER_NAME_SIZE]);

/* `failure` may be NULL. */
void transfer_answer(int socket, const struct error *failure);
