/*
 * capture: runs the programs of wire/capture.h, at a function's entry or return.
 *
 * It runs on the traced path: no lock, no libc, under 1 KB of stack, safe in signal handlers. It
 * reads vector and x87 registers, which must still be the program's, and changes none. No address
 * makes it fault. Registers cost no system call, nor does the page that the stack pointer is in.
 */
#pragma once

#include "arch/arch.h"
#include "wire/capture.h"

/* The most that capture_run() writes: at most CAPTURE_MAX_OUTPUT. A program needs no alignment. */
static inline size_t capture_room(const void *program, size_t program_size)
{
	struct capture_header header;

	if (program_size < sizeof(header))
		return 0;
	__builtin_memcpy(&header, program, sizeof(header));
	return MIN(header.room, CAPTURE_MAX_OUTPUT);
}

/*
 * Returns how many bytes at `out` count; others within `room` may have changed too. With less room
 * than capture_room(), texts are cut sooner, or the result is 0.
 */
size_t capture_run(const void *program, size_t program_size, const struct arch_registers *registers,
		   uint64_t module_bias, void *out, size_t room);
