/*
 * task_reader: one task's records, unfiltered, from any of its chunks on.
 *
 * It begins with an entry for each frame that is open at its first chunk, with its own time but
 * without its payload. What it delivers is always strictly nested and in time order: in place of a
 * damaged chunk come a RECORD_LOST and the exits and entries that join its two sides.
 * Readers are independent, except that those of one thread may share an unpacker.
 */
#pragma once

#include "trace/format/chunk.h"
#include "trace/recording.h"

struct task_reader;

/* Chunks `first` up to `end` of a task. */
struct task_slice {
	uint32_t task;
	size_t first, end;
};

/* The first of a task's chunks that has a record at or after `time`. */
size_t task_find_chunk(const struct task *task, uint64_t time);

/*
 * A `shortest` above 0 says that the caller drops every call that lasts less. The reader may then
 * leave such calls out. It passes over whole chunks that hold nothing longer, so a short call that
 * spans chunks may come out shorter still. Within a chunk, a RECORD_DROPPED counts what is left
 * out.
 */
struct task_reader *task_reader_open(const struct recording *recording, struct task_slice slice,
				     uint64_t shortest, struct unpacker *unpacker);
void task_reader_close(struct task_reader *reader);

/* The next few records, valid until the next call, and how many: 0 at the end. */
size_t task_reader_read(struct task_reader *reader, const struct record **records);

/* How many of the slice's records it has reached, and how many of those chunks were damaged. */
uint64_t task_reader_progress(const struct task_reader *reader);
uint64_t task_reader_damaged_chunks(const struct task_reader *reader);

/* How many records lay in the chunks that it has passed over, since this was last asked. */
uint64_t task_reader_take_skipped(struct task_reader *reader);
