/* crash_stack: unwinds the stack that a dying thread has written (wire/crash.h), and stores it. */
#pragma once

#include "recorder/causes/places.h"
#include "recorder/events/thread_output.h"
#include "wire/crash.h"

struct stack_copy {
	uint64_t start;
	struct bytes bytes;
};

/* An alternate stack, if the thread was on one, and its own. Zero is empty. */
struct crash_memory {
	struct stack_copy copies[2];
	size_t count;
};

void crash_memory_add(struct crash_memory *memory, uint64_t address, const struct payload *piece);
void crash_memory_free(struct crash_memory *memory);

/* `runtime` is the path of libmcount, or NULL. */
void crash_stack_store(struct places *places, const struct thread_output *thread, uint64_t time,
		       const struct crash_note *note, const struct crash_memory *memory,
		       const char *runtime);
