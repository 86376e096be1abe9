/* ask: sends the recorder a request (wire/plan.h) and waits for its answer. */
#pragma once

#include "utils/base.h"

/* Growing memory of its own. Zero is empty. */
struct message {
	uint8_t *bytes;
	size_t size, room;
	bool failed; /* something could not be added */
};

void message_add(struct message *message, const void *data, size_t size);
void message_free(struct message *message);

/*
 * Turns the request into its answer. False if there is none, or none in time. A thread that the
 * recorder has borrowed waits as long as it takes.
 */
bool ask_recorder(struct message *message, bool is_borrowed);
