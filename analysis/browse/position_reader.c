#include "analysis/browse/position_reader.h"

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
	struct position_reader *source = xcalloc(1, sizeof(*source));

	source->recording = recording;
	return source;
}

void position_reader_close(struct position_reader *source)
{
	if (!source)
		return;
	unpacker_free(&source->unpacker);
	chunk_decoder_free(&source->decoder);
	vec_free(&source->stack);
	free(source);
}

const struct recording *position_reader_recording(const struct position_reader *source)
{
	return source->recording;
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

void position_reader_seek(struct position_reader *source, uint32_t task_id, uint64_t position)
{
	const struct task *task = recording_task(source->recording, task_id);

	source->wanted = position;
	if (task == source->task && source->is_decoding &&
	    position >= source->decoded - source->batch_count &&
	    position < source->chunk_start + task->chunks.items[source->chunk].index.records)
		return;
	source->task = task;
	source->chunk = chunk_at_position(task, position);
	source->chunk_start = source->decoded = position_of_chunk(task, source->chunk);
	source->batch_count = 0;
	source->is_decoding = false;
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

static void leave_chunk(struct position_reader *source)
{
	source->chunk_start += source->task->chunks.items[source->chunk++].index.records;
	source->decoded = source->chunk_start;
	source->batch_count = 0;
	source->is_decoding = false;
}

static void decode_batch(struct position_reader *source, const struct chunk *chunk)
{
	uint64_t left = source->chunk_start + chunk->index.records - source->decoded;

	if (!source->is_decoding) {
		chunk_decoder_start(&source->decoder, &source->unpacker, source->recording->fd,
				    chunk);
		vec_resize(&source->stack, chunk->index.open_depth);
		source->is_decoding = true;
	}
	source->batch_count = chunk_decode(&source->decoder, &source->recording->catalog,
					   &source->stack, source->batch, BATCH_SIZE);
	for (size_t i = 0; chunk->index.events && i < source->batch_count; i++)
		convert_switch_to_call(source->recording, &source->batch[i]);
	source->decoded += source->batch_count;
	if (source->batch_count)
		return;
	/* The rest of a damaged chunk is one lost record, in the place of its last. */
	source->batch[source->batch_count++] = (struct record){
		.time = chunk->index.last_time,
		.id = (uint32_t)left,
		.depth = chunk->index.min_depth,
		.kind = RECORD_LOST,
	};
	source->decoded += left;
}

bool position_reader_read(struct position_reader *source, uint32_t depth,
			  struct position_batch *out)
{
	while (source->wanted >= source->decoded) {
		if (source->chunk == source->task->chunks.count)
			return false;

		const struct chunk *chunk = &source->task->chunks.items[source->chunk];

		if (chunk->index.min_depth > depth ||
		    source->decoded == source->chunk_start + chunk->index.records)
			leave_chunk(source);
		else
			decode_batch(source, chunk);
	}

	size_t count = MIN(source->decoded - source->wanted, source->batch_count);

	*out = (struct position_batch){ source->batch + source->batch_count - count, count,
					source->decoded - count };
	source->wanted = source->decoded;
	return true;
}
