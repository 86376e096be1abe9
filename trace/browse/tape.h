/*
 * tape: one task's records by position, for whoever jumps about in a recording.
 *
 * A position counts the task's records from 0. Going anywhere costs one chunk's decoding at most.
 * A stretch off the CPU reads as a call. Only depths tell what belongs together: an exit's id is
 * not set, and around damage or a context switch an entry or an exit may lack its partner.
 */
#pragma once

#include "trace/record.h"
#include "trace/recording.h"

#define ANY_DEPTH UINT32_MAX

/* Valid until the tape is used again. */
struct tape_batch {
	const struct record *records;
	size_t count;
	uint64_t position; /* of the first */
};

struct tape;

struct tape *tape_open(const struct recording *recording);
void tape_close(struct tape *tape);

const struct recording *tape_recording(const struct tape *tape);

void tape_seek(struct tape *tape, uint32_t task, uint64_t position);

/* False at the task's end. Passes over chunks whose records all lie deeper than `depth`. */
bool tape_read(struct tape *tape, uint32_t depth, struct tape_batch *out);

/* The position at which a task's chunk starts. One past the last chunk gives the task's length. */
uint64_t tape_chunk_start(const struct task *task, size_t chunk);
size_t tape_chunk_at(const struct task *task, uint64_t position);

/* Makes an entry of a switch off the CPU, and an exit of the switch back. */
void tape_convert_switch(const struct recording *recording, struct record *record);
