#include "trace/browse/tape.h"

#include "trace/chunk.h"

#define BATCH_SIZE 256

struct tape {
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

struct tape *tape_open(const struct recording *recording)
{
	struct tape *tape = xcalloc(1, sizeof(*tape));

	tape->recording = recording;
	return tape;
}

void tape_close(struct tape *tape)
{
	if (!tape)
		return;
	unpacker_free(&tape->unpacker);
	chunk_decoder_free(&tape->decoder);
	vec_free(&tape->stack);
	free(tape);
}

const struct recording *tape_recording(const struct tape *tape)
{
	return tape->recording;
}

uint64_t tape_chunk_start(const struct task *task, size_t chunk)
{
	uint64_t position = 0;

	for (size_t i = 0; i < chunk; i++)
		position += task->chunks.items[i].index.records;
	return position;
}

size_t tape_chunk_at(const struct task *task, uint64_t position)
{
	size_t chunk = 0;

	while (chunk < task->chunks.count && position >= task->chunks.items[chunk].index.records)
		position -= task->chunks.items[chunk++].index.records;
	return chunk;
}

void tape_seek(struct tape *tape, uint32_t task_id, uint64_t position)
{
	const struct task *task = recording_task(tape->recording, task_id);

	tape->wanted = position;
	if (task == tape->task && tape->is_decoding &&
	    position >= tape->decoded - tape->batch_count &&
	    position < tape->chunk_start + task->chunks.items[tape->chunk].index.records)
		return;
	tape->task = task;
	tape->chunk = tape_chunk_at(task, position);
	tape->chunk_start = tape->decoded = tape_chunk_start(task, tape->chunk);
	tape->batch_count = 0;
	tape->is_decoding = false;
}

void tape_convert_switch(const struct recording *recording, struct record *record)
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

static void leave_chunk(struct tape *tape)
{
	tape->chunk_start += tape->task->chunks.items[tape->chunk++].index.records;
	tape->decoded = tape->chunk_start;
	tape->batch_count = 0;
	tape->is_decoding = false;
}

static void decode_batch(struct tape *tape, const struct chunk *chunk)
{
	uint64_t left = tape->chunk_start + chunk->index.records - tape->decoded;

	if (!tape->is_decoding) {
		chunk_decoder_start(&tape->decoder, &tape->unpacker, tape->recording->fd, chunk);
		vec_resize(&tape->stack, chunk->index.open_depth);
		tape->is_decoding = true;
	}
	tape->batch_count = chunk_decode(&tape->decoder, &tape->recording->catalog, &tape->stack,
					 tape->batch, BATCH_SIZE);
	for (size_t i = 0; chunk->index.events && i < tape->batch_count; i++)
		tape_convert_switch(tape->recording, &tape->batch[i]);
	tape->decoded += tape->batch_count;
	if (tape->batch_count)
		return;
	/* The rest of a damaged chunk is one lost record, in the place of its last. */
	tape->batch[tape->batch_count++] = (struct record){
		.time = chunk->index.last_time,
		.id = (uint32_t)left,
		.depth = chunk->index.min_depth,
		.kind = RECORD_LOST,
	};
	tape->decoded += left;
}

bool tape_read(struct tape *tape, uint32_t depth, struct tape_batch *out)
{
	while (tape->wanted >= tape->decoded) {
		if (tape->chunk == tape->task->chunks.count)
			return false;

		const struct chunk *chunk = &tape->task->chunks.items[tape->chunk];

		if (chunk->index.min_depth > depth ||
		    tape->decoded == tape->chunk_start + chunk->index.records)
			leave_chunk(tape);
		else
			decode_batch(tape, chunk);
	}

	size_t count = MIN(tape->decoded - tape->wanted, tape->batch_count);

	*out = (struct tape_batch){ tape->batch + tape->batch_count - count, count,
				    tape->decoded - count };
	tape->wanted = tape->decoded;
	return true;
}
