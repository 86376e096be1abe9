/*
 * buffer: a growing array of bytes, in a mapping of its own.
 *
 * Unlike malloc() here, it gives its memory back and any thread may use it. Zero is empty.
 */
#pragma once

#include "utils/base.h"

struct buffer {
	uint8_t *bytes;
	size_t size, room;
	bool failed; /* something could not be added, and nothing more will be */
};

void buffer_add(struct buffer *buffer, const void *data, size_t size);
void buffer_free(struct buffer *buffer);
