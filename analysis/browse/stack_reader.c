#include "analysis/browse/stack_reader.h"

#include "analysis/browse/span.h"
#include "trace/format/task_reader.h"

struct stack_reader {
	const struct recording *recording;
	struct span whole;
	struct unpacker unpacker;
	struct task_reader *reader; /* or NULL */
	size_t chunk;               /* that the last moment lay in */
	const struct record *records;
	size_t record_count;
	VEC(struct sampled_frame) stack;
};

struct stack_reader *stack_reader_open(const struct recording *recording, uint32_t task)
{
	struct stack_reader *stacks = xcalloc(1, sizeof(*stacks));

	stacks->recording = recording;
	stacks->whole = span_of_task(recording, task);
	return stacks;
}

void stack_reader_close(struct stack_reader *stacks)
{
	if (!stacks)
		return;
	task_reader_close(stacks->reader);
	unpacker_free(&stacks->unpacker);
	vec_free(&stacks->stack);
	free(stacks);
}

/* Starts in the last chunk that begins by `time`, unless the reader is there already. */
static void move_to(struct stack_reader *stacks, uint64_t time)
{
	const struct task *task = recording_task(stacks->recording, stacks->whole.task);
	size_t chunk = task_find_chunk(task, time);

	if (chunk == task->chunks.count || task->chunks.items[chunk].index.first_time > time)
		chunk--;
	if (!stacks->reader || chunk != stacks->chunk) {
		struct task_slice slice = { stacks->whole.task, chunk, task->chunks.count };

		task_reader_close(stacks->reader);
		stacks->reader = task_reader_open(stacks->recording, slice, 0, &stacks->unpacker);
		stacks->record_count = stacks->stack.count = 0;
	}
	stacks->chunk = chunk;
}

static inline void follow(struct stack_reader *stacks, struct record record)
{
	if (unlikely(record.kind == RECORD_EVENT))
		convert_switch_to_call(stacks->recording, &record);
	vec_reserve(&stacks->stack, (size_t)record.depth + 1);
	stacks->stack.items[record.depth] = (struct sampled_frame){ record.time, record.id };
	stacks->stack.count = record.depth + (record.kind == RECORD_ENTRY);
}

size_t stack_reader_stack_at(struct stack_reader *stacks, uint64_t time,
			     const struct sampled_frame **frames)
{
	if (time < stacks->whole.start_time || time > stacks->whole.end_time)
		return 0;
	move_to(stacks, time);
	for (;; stacks->records++, stacks->record_count--) {
		if (!stacks->record_count)
			stacks->record_count = task_reader_read(stacks->reader, &stacks->records);
		if (!stacks->record_count || stacks->records->time > time)
			break;
		follow(stacks, *stacks->records);
	}
	*frames = stacks->stack.items;
	return stacks->stack.count;
}
