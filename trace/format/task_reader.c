#include "trace/format/task_reader.h"

#include "trace/format/short_calls.h"

/* Small enough to stay in the first-level cache, and for thousands of tasks to have one each. */
#define BATCH_SIZE 128

struct task_reader {
	const struct recording *recording;
	const struct chunk *chunks;
	struct unpacker *unpacker;
	size_t next, end;
	bool *is_needed; /* by chunk, or NULL if all are */
	struct chunk_decoder decoder;
	struct open_functions stack;
	size_t sound_depth; /* how many of its frames are still open at the next chunk */
	uint64_t time, progress, damaged_chunks, skipped;
	uint64_t shortest;
	bool follows_event;     /* the last record that was delivered is one */
	struct records bridge;  /* made-up records that lead to the next chunk */
	struct records reduced; /* what remains of a stretch of short calls */
	struct record batch[BATCH_SIZE];
};

size_t task_find_chunk(const struct task *task, uint64_t time)
{
	size_t low = 0, high = task->chunks.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (task->chunks.items[middle].index.last_time < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/*
 * A chunk is needed if a long call ends or begins in it. Of the frames that it leaves open, the
 * outermost lasts longest, and that one closes in the first later chunk that gets as shallow.
 */
static bool *find_needed_chunks(const struct chunk *chunks, size_t count, uint64_t shortest)
{
	bool *is_needed = xcalloc(count + 1, sizeof(bool));
	auto_vec VEC(const struct store_calls_index *) shallower = {};

	for (size_t i = count; i-- > 0;) {
		const struct store_calls_index *index = &chunks[i].index;

		while (shallower.count && vec_last(&shallower)->min_depth > index->min_depth)
			shallower.count--;
		is_needed[i] = index->longest >= shortest || index->events || !shallower.count ||
			       (index->close_depth > index->min_depth &&
				vec_last(&shallower)->longest >= shortest);
		vec_push(&shallower, index);
	}
	return is_needed;
}

struct task_reader *task_reader_open(const struct recording *recording, struct task_slice slice,
				     uint64_t shortest, struct unpacker *unpacker)
{
	struct task_reader *reader = xcalloc(1, sizeof(*reader));

	reader->recording = recording;
	reader->chunks = recording_task(recording, slice.task)->chunks.items;
	reader->unpacker = unpacker;
	reader->next = slice.first;
	reader->end = slice.end;
	reader->shortest = shortest;
	if (shortest)
		reader->is_needed = find_needed_chunks(reader->chunks, slice.end, shortest);
	return reader;
}

void task_reader_close(struct task_reader *reader)
{
	if (!reader)
		return;
	chunk_decoder_free(&reader->decoder);
	vec_free(&reader->stack);
	vec_free(&reader->bridge);
	vec_free(&reader->reduced);
	free(reader->is_needed);
	free(reader);
}

static void close_frames(struct task_reader *reader, size_t depth)
{
	while (reader->stack.count > depth) {
		uint32_t function = reader->stack.items[--reader->stack.count];

		vec_push(&reader->bridge, { reader->time, function, (uint32_t)reader->stack.count,
					    .kind = RECORD_EXIT, .cause = FRAME_ESTIMATED });
	}
}

/* Fills entries[0], which is for depth `low`, up to depth `high` from what one chunk lists. */
static void load_listed_frames(struct task_reader *reader, const struct chunk *chunk, size_t low,
			       size_t high, struct record *entries)
{
	auto_vec struct bytes column = {};
	bool is_sound = chunk_unpack_stack(reader->unpacker, reader->recording->fd, chunk, &column);
	struct cursor frames = cursor_over(column.items, column.count);

	for (size_t depth = chunk->index.kept_depth; depth < high; depth++) {
		struct record entry;

		is_sound = is_sound && chunk_decode_open_frame(&frames, &reader->recording->catalog,
							       chunk, &entry);
		if (!is_sound)
			entry = (struct record){
				.time = chunk->index.first_time,
				.id = reader->recording->unknown_function,
				.cause = FRAME_INHERITED,
			};
		if (depth >= low)
			entries[depth - low] = entry;
	}
}

/* A chunk lists only the frames that are new since the one before, so this looks back. */
static void open_frames(struct task_reader *reader, const struct chunk *chunk)
{
	size_t low = reader->stack.count, high = chunk->index.open_depth;
	size_t start = reader->bridge.count;

	vec_resize(&reader->bridge, start + high - low);
	for (; high > low; chunk--) {
		if (chunk->index.kept_depth >= high)
			continue;
		load_listed_frames(reader, chunk, low, high, reader->bridge.items + start);
		high = chunk->index.kept_depth;
		if (high <= low)
			break;
	}
	for (size_t i = start; i < reader->bridge.count; i++) {
		struct record *entry = &reader->bridge.items[i];

		reader->time = entry->time = MAX(entry->time, reader->time);
		entry->depth = (uint32_t)reader->stack.count;
		vec_push(&reader->stack, entry->id);
	}
}

static void pass_over_damage(struct task_reader *reader)
{
	const struct store_calls_index *index = &reader->decoder.chunk->index;

	reader->damaged_chunks++;
	reader->time = MAX(reader->time, index->first_time);
	vec_push(&reader->bridge, { reader->time, index->records, (uint32_t)reader->stack.count,
				    .kind = RECORD_LOST });
	reader->sound_depth = MIN(reader->stack.count, index->min_depth);
	close_frames(reader, reader->sound_depth);
	reader->decoder.chunk = NULL;
}

static void start_next_chunk(struct task_reader *reader)
{
	size_t number = reader->next++;
	const struct chunk *chunk = &reader->chunks[number];

	if (reader->decoder.chunk)
		reader->sound_depth = reader->stack.count;
	reader->decoder.chunk = NULL;
	reader->progress += chunk->index.records;
	if (reader->is_needed && !reader->is_needed[number]) {
		reader->sound_depth = MIN(reader->sound_depth, chunk->index.min_depth);
		reader->skipped += chunk->index.records;
		return;
	}
	close_frames(reader, reader->sound_depth);
	open_frames(reader, chunk);
	chunk_decoder_start(&reader->decoder, reader->unpacker, reader->recording->fd, chunk);
}

static size_t decode(struct task_reader *reader, const struct record **records)
{
	const struct catalog *catalog = &reader->recording->catalog;

	/* What the filter does with an event can depend on the very next record. */
	reader->reduced.count = 0;
	if (reader->shortest && !reader->follows_event)
		short_calls_skip(&reader->decoder, catalog, &reader->stack, reader->shortest,
				 &reader->reduced);
	*records = reader->reduced.count ? reader->reduced.items : reader->batch;
	return reader->reduced.count
		       ?: chunk_decode(&reader->decoder, catalog, &reader->stack, reader->batch,
				       BATCH_SIZE);
}

size_t task_reader_read(struct task_reader *reader, const struct record **records)
{
	size_t count;

	reader->bridge.count = 0;
	while (!(count = decode(reader, records))) {
		if (reader->decoder.chunk && reader->decoder.is_damaged)
			pass_over_damage(reader);
		else if (reader->next < reader->end)
			start_next_chunk(reader);
		else
			return 0;
		*records = reader->bridge.items;
		if ((count = reader->bridge.count))
			break;
	}

	const struct record *last = &(*records)[count - 1];

	reader->time = last->time;
	reader->follows_event = last->kind == RECORD_EVENT || last->kind == RECORD_LOST;
	return count;
}

uint64_t task_reader_progress(const struct task_reader *reader)
{
	return reader->progress;
}

uint64_t task_reader_damaged_chunks(const struct task_reader *reader)
{
	return reader->damaged_chunks;
}

uint64_t task_reader_take_skipped(struct task_reader *reader)
{
	uint64_t skipped = reader->skipped;

	reader->skipped = 0;
	return skipped;
}
