/* arguments_values: turns the output of a capture program into a payload of trace/value.h. */
#pragma once

#include "recorder/values/arguments.h"
#include "recorder/values/arguments_modules.h"
#include "recorder/values/arguments_program.h"

/* A program's output, of which at least the fixed part is there. */
struct capture_output {
	const struct capture_program *program;
	const uint8_t *bytes;
	size_t size;
	struct known_modules *modules;
	const struct capture_sink *sink;
};

/* An unsigned number in the fixed part. */
static inline uint64_t capture_output_number(const struct capture_output *output, size_t at,
					     size_t size)
{
	struct cursor bytes = cursor_over(output->bytes, output->program->fixed_size);

	cursor_take(&bytes, at);
	return cursor_uint(&bytes, size);
}

void capture_output_values(const struct capture_output *output, struct bytes *payload);

struct plain_numbers capture_program_numbers(const struct capture_program *program);
