/*
 * task_writer: packs one task's records into chunks of columns.
 *
 * It follows the task's stack, so that each chunk can say which frames were open at its start.
 * Plain calls and returns are inline: the recorder's speed is theirs.
 */
#pragma once

#include "trace/format/store_writer.h"
#include "trace/record.h"

#define OPERAND_BYTES_IN_CHUNK (256 << 10)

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
};

void task_writer_open(struct task_writer *writer, struct store_writer *store, uint32_t task);

/* An exit with no frame open is dropped. `depth` and an exit's `id` are not used. */
void task_writer_add(struct task_writer *writer, const struct record *record);

/* Writes the chunk so far, and gives its memory back. */
void task_writer_flush(struct task_writer *writer);
void task_writer_close(struct task_writer *writer);

/* For the inline functions below. */
void task_writer_make_room(struct task_writer *writer, uint64_t time);

/* Times must not decrease. */
static inline void task_writer_add_token(struct task_writer *writer, uint16_t token, uint64_t time)
{
	uint64_t delta = time - writer->index.last_time;

	if (unlikely(delta >= STORE_LONG_DELTA)) {
		bytes_add_varint(&writer->long_times, delta);
		delta = STORE_LONG_DELTA;
	}
	writer->index.last_time = time;
	writer->tokens[writer->token_count++] = token;
	writer->times[writer->index.records++] = (uint8_t)delta;
}

static inline void task_writer_pop_frame(struct task_writer *writer, uint64_t time)
{
	uint64_t duration = time - writer->stack.items[--writer->stack.count].entry_time;

	writer->index.longest = MAX(writer->index.longest, duration);
	writer->index.min_depth = MIN(writer->index.min_depth, (uint32_t)writer->stack.count);
}

static inline void task_writer_call(struct task_writer *writer, uint32_t function, uint64_t time)
{
	if (unlikely(function > UINT16_MAX - STORE_TOKEN_FIRST_CALL ||
		     writer->index.records == writer->room)) {
		task_writer_add(writer, &(struct record){ .time = time, .id = function });
		return;
	}
	vec_push(&writer->stack, { .entry_time = time, .function = function });
	writer->index.calls++;
	task_writer_add_token(writer, (uint16_t)(STORE_TOKEN_FIRST_CALL + function), time);
}

/* A frame must be open. */
static inline void task_writer_return(struct task_writer *writer, uint64_t time)
{
	if (unlikely(writer->index.records == writer->room))
		task_writer_make_room(writer, time);
	task_writer_pop_frame(writer, time);
	task_writer_add_token(writer, STORE_TOKEN_RETURN, time);
}

/* task_writer_add(), for records of which most are plain. */
static inline void task_writer_put(struct task_writer *writer, const struct record *record)
{
	bool is_plain = record->cause == FRAME_NORMAL && !record->payload_size &&
			writer->index.records && record->time >= writer->index.last_time;

	if (is_plain && record->kind == RECORD_ENTRY)
		task_writer_call(writer, record->id, record->time);
	else if (is_plain && record->kind == RECORD_EXIT && writer->stack.count)
		task_writer_return(writer, record->time);
	else
		task_writer_add(writer, record);
}
