#include "analysis/browse/stack_reader.h"

#include "analysis/browse/span.h"
#include "analysis/counted_calls.h"
#include "trace/format/task_reader.h"

struct stack_reader {
	const struct recording *recording;
	struct span whole;
	struct unpacker unpacker;
	struct task_reader *task_reader; /* or NULL */
	size_t chunk;                    /* that the last moment lay in */
	const struct record *records;
	size_t record_count;
	VEC(struct sampled_frame) stack;
};

struct stack_reader *stack_reader_open(const struct recording *recording, uint32_t task)
{
	struct stack_reader *reader = xcalloc(1, sizeof(*reader));

	reader->recording = recording;
	reader->whole = span_of_task(recording, task);
	return reader;
}

void stack_reader_close(struct stack_reader *reader)
{
	if (!reader)
		return;
	task_reader_close(reader->task_reader);
	unpacker_free(&reader->unpacker);
	vec_free(&reader->stack);
	free(reader);
}

/* Starts in the last chunk that begins by `time`, unless the reader is there already. */
static void move_to(struct stack_reader *reader, uint64_t time)
{
	const struct task *task = recording_task(reader->recording, reader->whole.task);
	size_t chunk = task_find_chunk(task, time);

	if (chunk == task->chunks.count || task->chunks.items[chunk].index.first_time > time)
		chunk--;
	if (!reader->task_reader || chunk != reader->chunk) {
		struct task_slice slice = { reader->whole.task, chunk, task->chunks.count };

		task_reader_close(reader->task_reader);
		reader->task_reader =
			task_reader_open(reader->recording, slice, 0, &reader->unpacker);
		reader->record_count = reader->stack.count = 0;
	}
	reader->chunk = chunk;
}

static inline void follow(struct stack_reader *reader, struct record record)
{
	if (unlikely(is_counts_event(reader->recording, &record)))
		return;
	if (unlikely(record.kind == RECORD_EVENT))
		convert_switch_to_call(reader->recording, &record);
	vec_reserve(&reader->stack, (size_t)record.depth + 1);
	reader->stack.items[record.depth] = (struct sampled_frame){ record.time, record.id };
	reader->stack.count = record.depth + (record.kind == RECORD_ENTRY);
}

size_t stack_reader_stack_at(struct stack_reader *reader, uint64_t time,
			     const struct sampled_frame **frames)
{
	if (time < reader->whole.start_time || time > reader->whole.end_time)
		return 0;
	move_to(reader, time);
	for (;; reader->records++, reader->record_count--) {
		if (!reader->record_count)
			reader->record_count =
				task_reader_read(reader->task_reader, &reader->records);
		if (!reader->record_count || reader->records->time > time)
			break;
		follow(reader, *reader->records);
	}
	*frames = reader->stack.items;
	return reader->stack.count;
}
