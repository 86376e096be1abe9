/*
 * stack_reader: finds the calls that one task had open at given times, for the TUI's timeline.
 *
 * Each answer decodes at most one chunk.
 */
#pragma once

#include "trace/recording.h"

struct sampled_frame {
	uint64_t entry_time;
	uint32_t function;
};

struct stack_reader;

/* The task must have records. */
struct stack_reader *stack_reader_open(const struct recording *recording, uint32_t task);
void stack_reader_close(struct stack_reader *reader);

/* Times must not decrease. The frames, outermost first, are valid until the next call. */
size_t stack_reader_stack_at(struct stack_reader *reader, uint64_t time,
			     const struct sampled_frame **frames);
