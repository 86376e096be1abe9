/*
 * task_writer: packs one task's records into chunks of columns.
 *
 * It follows the task's stack, so that each chunk can say which frames were open at its start.
 * Records are added one at a time, or as a run of plain calls and returns: the caller reserves
 * room, fills it through inline functions, and commits it. A writer is for one thread at a time.
 */
#pragma once

#include "trace/format/store_writer.h"
#include "trace/record.h"

struct task_writer_frame {
	uint64_t entry_time;
	uint32_t function, cause;
};

struct task_writer {
	struct store_writer *store;
	struct store_calls_index index; /* of the chunk being filled */
	size_t room;                    /* for records; 0 until a chunk is begun */
	size_t token_count;
	uint16_t *tokens;
	uint8_t *times;
	struct bytes initial_stack, long_times, operands;
	VEC(struct task_writer_frame) stack;
	struct task_writer_frame *lowest; /* during a run, in place of index.min_depth */
};

void task_writer_open(struct task_writer *writer, struct store_writer *store, uint32_t task);

/* An exit with no frame open is dropped. `depth` and an exit's `id` are not used. */
void task_writer_add(struct task_writer *writer, const struct record *record);

/* Writes the chunk so far, and gives its memory back. */
void task_writer_flush(struct task_writer *writer);
void task_writer_close(struct task_writer *writer);

/* Runs. */

#define RUN_HIGHEST_FUNCTION (UINT16_MAX - STORE_TOKEN_FIRST_CALL)
#define RUN_LARGEST_PAYLOAD 0x7f

/* Room that has been reserved. It is a copy, which a loop can keep in registers. */
struct task_run {
	size_t room; /* for so many records, at least one */
	size_t count;
	uint64_t last_time;
	uint16_t *tokens;
	uint8_t *deltas, *long_times, *operands;
	struct task_writer_frame *top; /* one past the innermost */
	struct task_writer *writer;    /* for what rarely changes, and so needs no register */
};

/* For up to `most` records, the first at `time`. The writer must not be used until the commit. */
struct task_run task_writer_reserve(struct task_writer *writer, uint64_t time, size_t most,
				    bool with_payloads);
void task_writer_commit(struct task_writer *writer, const struct task_run *run);

/* Moves the run's time on, for its next record. Time does not go back. */
static inline void task_run_advance(struct task_run *run, uint64_t time)
{
	uint64_t delta = time - run->last_time;

	if (unlikely(delta >= STORE_LONG_DELTA)) {
		time = MAX(time, run->last_time);
		if ((delta = time - run->last_time))
			run->long_times = put_varint(run->long_times, delta);
		delta = delta ? STORE_LONG_DELTA : 0;
	}
	run->deltas[run->count] = (uint8_t)delta;
	run->last_time = time;
}

static inline void task_run_call(struct task_run *run, uint32_t function)
{
	*run->top++ = (struct task_writer_frame){ run->last_time, function, FRAME_NORMAL };
	run->tokens[run->count++] = (uint16_t)(STORE_TOKEN_FIRST_CALL + function);
}

/* A frame must be open. */
static inline void task_run_return(struct task_run *run)
{
	uint64_t duration = run->last_time - (--run->top)->entry_time;

	if (unlikely(duration > run->writer->index.longest))
		run->writer->index.longest = duration;
	if (unlikely(run->top < run->writer->lowest))
		run->writer->lowest = run->top;
	run->tokens[run->count++] = STORE_TOKEN_RETURN;
}

/* Where the next record's payload is to be written. task_run_end_payload() takes its end. */
static inline uint8_t *task_run_begin_payload(const struct task_run *run)
{
	return run->operands + 1;
}

static inline void task_run_end_payload(struct task_run *run, uint8_t *end)
{
	*run->operands = (uint8_t)(end - run->operands - 1);
	run->operands = end;
	(run->tokens++)[run->count] = STORE_TOKEN_PAYLOAD;
}
