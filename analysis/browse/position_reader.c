#include "analysis/browse/position_reader.h"

#include "analysis/counted_calls.h"
#include "trace/format/chunk.h"

#define BATCH_SIZE 256

struct position_reader {
	const struct recording *recording;
	const struct task *task;
	size_t chunk;
	uint64_t chunk_start;
	bool is_decoding;
	uint64_t decoded; /* the position after the batch */
	uint64_t wanted;  /* the position to deliver next */
	struct unpacker unpacker;
	struct chunk_decoder decoder;
	struct open_functions stack;
	size_t batch_count;
	struct record batch[BATCH_SIZE];
};

struct position_reader *position_reader_open(const struct recording *recording)
{
	struct position_reader *reader = xcalloc(1, sizeof(*reader));

	reader->recording = recording;
	return reader;
}

void position_reader_close(struct position_reader *reader)
{
	if (!reader)
		return;
	unpacker_free(&reader->unpacker);
	chunk_decoder_free(&reader->decoder);
	vec_free(&reader->stack);
	free(reader);
}

const struct recording *position_reader_recording(const struct position_reader *reader)
{
	return reader->recording;
}

uint64_t position_of_chunk(const struct task *task, size_t chunk)
{
	uint64_t position = 0;

	for (size_t i = 0; i < chunk; i++)
		position += task->chunks.items[i].index.records;
	return position;
}

size_t chunk_at_position(const struct task *task, uint64_t position)
{
	size_t chunk = 0;

	while (chunk < task->chunks.count && position >= task->chunks.items[chunk].index.records)
		position -= task->chunks.items[chunk++].index.records;
	return chunk;
}

void position_reader_seek(struct position_reader *reader, uint32_t task_id, uint64_t position)
{
	const struct task *task = recording_task(reader->recording, task_id);

	reader->wanted = position;
	if (task == reader->task && reader->is_decoding &&
	    position >= reader->decoded - reader->batch_count &&
	    position < reader->chunk_start + task->chunks.items[reader->chunk].index.records)
		return;
	reader->task = task;
	reader->chunk = chunk_at_position(task, position);
	reader->chunk_start = reader->decoded = position_of_chunk(task, reader->chunk);
	reader->batch_count = 0;
	reader->is_decoding = false;
}

void convert_switch_to_call(const struct recording *recording, struct record *record)
{
	if (record->kind != RECORD_EVENT)
		return;

	enum event_role role = recording_event(recording, record->id)->role;

	if (!event_is_switch(role))
		return;
	record->kind = role == EVENT_SWITCH_IN ? RECORD_EXIT : RECORD_ENTRY;
	record->id = recording_stand_in_for(recording, role);
	record->payload_size = 0;
}

static void leave_chunk(struct position_reader *reader)
{
	reader->chunk_start += reader->task->chunks.items[reader->chunk++].index.records;
	reader->decoded = reader->chunk_start;
	reader->batch_count = 0;
	reader->is_decoding = false;
}

static void decode_batch(struct position_reader *reader, const struct chunk *chunk)
{
	uint64_t left = reader->chunk_start + chunk->index.records - reader->decoded;

	if (!reader->is_decoding) {
		chunk_decoder_start(&reader->decoder, &reader->unpacker, reader->recording->fd,
				    chunk);
		vec_resize(&reader->stack, chunk->index.open_depth);
		reader->is_decoding = true;
	}
	reader->batch_count = chunk_decode(&reader->decoder, &reader->recording->catalog,
					   &reader->stack, reader->batch, BATCH_SIZE);
	for (size_t i = 0; chunk->index.events && i < reader->batch_count; i++) {
		convert_switch_to_call(reader->recording, &reader->batch[i]);
		if (is_counts_event(reader->recording, &reader->batch[i]))
			reader->batch[i].depth = COUNTS_DEPTH;
	}
	reader->decoded += reader->batch_count;
	if (reader->batch_count)
		return;
	/*
	 * One RECORD_LOST replaces the rest of a damaged chunk, at the position of its last record.
	 */
	reader->batch[reader->batch_count++] = (struct record){
		.time = chunk->index.last_time,
		.id = (uint32_t)left,
		.depth = chunk->index.min_depth,
		.kind = RECORD_LOST,
	};
	reader->decoded += left;
}

bool position_reader_read(struct position_reader *reader, uint32_t depth,
			  struct position_batch *out)
{
	while (reader->wanted >= reader->decoded) {
		if (reader->chunk == reader->task->chunks.count)
			return false;

		const struct chunk *chunk = &reader->task->chunks.items[reader->chunk];

		if (chunk->index.min_depth > depth ||
		    reader->decoded == reader->chunk_start + chunk->index.records)
			leave_chunk(reader);
		else
			decode_batch(reader, chunk);
	}

	size_t count = MIN(reader->decoded - reader->wanted, reader->batch_count);

	*out = (struct position_batch){ reader->batch + reader->batch_count - count, count,
					reader->decoded - count };
	reader->wanted = reader->decoded;
	return true;
}
