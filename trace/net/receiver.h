/*
 * receiver: stores the recording that one sender sends, under the current directory.
 *
 * It checks only the framing of chunks, and keeps every whole chunk of a recording that is cut
 * short. server.c runs it in a process of its own.
 */
#pragma once

#include "trace/net/destination.h"
#include "utils/base.h"

struct receiver_progress {
	uint64_t time; /* at which something last arrived, on CLOCK_MONOTONIC */
	bool is_between_chunks;
};

/*
 * Answers the sender and tells the user how it went. True if a recording, whole or cut short, is
 * in `destination`, which stays open and locked until the process ends. `most_size` is 0 for no
 * limit.
 */
bool receiver_run(int socket, uint64_t most_size, struct destination *destination,
		  struct receiver_progress *progress);

/* Turns a sender away. Takes the error over. */
void receiver_refuse(int socket, struct error *err);
