/* reception: takes what one sender sends, into the inbox that is the current directory. */
#pragma once

#include "trace/net/inbox.h"
#include "utils/base.h"

struct reception_progress {
	uint64_t time; /* at which something last arrived, on CLOCK_MONOTONIC */
	bool is_between_chunks;
};

/*
 * Answers the sender and tells the user how it went. True if a recording, whole or cut short, is
 * in `place`, which must be left in any case. `most_size` is 0 for no limit.
 */
bool reception_run(int socket, uint64_t most_size, struct inbox_place *place,
		   struct reception_progress *progress);

/* Turns a sender away. Takes the error over. */
void reception_refuse(int socket, struct error *err);
