/*
 * crash: what a thread writes just before a signal kills its process.
 *
 * NOTE_CRASH_MEMORY notes carry its stack in pieces, each with the address in sp. Slots and stubs
 * have been replaced in them by the program's own addresses. A NOTE_CRASH follows.
 */
#pragma once

#include "utils/base.h"

#define CRASH_PIECE_SIZE 16256
#define CRASH_MOST_STACK_SIZE (9 << 20) /* of one stack; the usual limit is 8 MB */
#define CRASH_REGISTERS 33

struct crash_note {
	uint64_t registers[CRASH_REGISTERS]; /* by DWARF number */
	uint64_t runtime_bias;               /* of libmcount */
	uint64_t vdso_start, vdso_end;
	uint64_t address;     /* of this fault; or of the thread's last, if the signal was sent */
	int32_t signal, code; /* as in siginfo_t */
	uint32_t sender;      /* a pid, if the signal was sent */
	uint32_t has_address;
};
