/*
 * request: sends the recorder a request (wire/plan.h) and waits for the answer.
 *
 * Each request has a block of the pool to itself, so any thread may send one at any time.
 */
#pragma once

#include "libmcount/buffer.h"

/*
 * Replaces the request with its answer. False if there is none, or none in time. A thread that the
 * recorder has borrowed for an order waits as long as it takes.
 */
bool request_send(struct buffer *message, bool is_borrowed);
