/*
 * position_reader: reads one task's records from any position, for the TUI.
 *
 * A position counts the task's records from 0. A seek decodes at most one chunk. A stretch off the
 * CPU is delivered as a call. Callers must pair records by depth: an exit's id is not set, and next
 * to damage or a context switch an entry or an exit may have no partner. A counts event belongs
 * to no call, and has COUNTS_DEPTH, which is deeper than any call.
 */
#pragma once

#include "trace/record.h"
#include "trace/recording.h"

#define ANY_DEPTH UINT32_MAX
#define COUNTS_DEPTH (UINT32_MAX - 1)

/* Valid until the position reader is used again. */
struct position_batch {
	const struct record *records;
	size_t count;
	uint64_t position; /* of the first */
};

struct position_reader;

struct position_reader *position_reader_open(const struct recording *recording);
void position_reader_close(struct position_reader *reader);

const struct recording *position_reader_recording(const struct position_reader *reader);

void position_reader_seek(struct position_reader *reader, uint32_t task, uint64_t position);

/* False at the task's end. Passes over chunks whose records all lie deeper than `depth`. */
bool position_reader_read(struct position_reader *reader, uint32_t depth,
			  struct position_batch *out);

/* The position at which a task's chunk starts. One past the last chunk gives the task's length. */
uint64_t position_of_chunk(const struct task *task, size_t chunk);
size_t chunk_at_position(const struct task *task, uint64_t position);

/* Makes an entry of a switch off the CPU, and an exit of the switch back. */
void convert_switch_to_call(const struct recording *recording, struct record *record);
