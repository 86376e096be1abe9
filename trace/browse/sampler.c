#include "trace/browse/sampler.h"

#include "trace/browse/span.h"
#include "trace/task_reader.h"

struct sampler {
	const struct recording *recording;
	struct span whole;
	struct unpacker unpacker;
	struct task_reader *reader; /* or NULL */
	size_t chunk;               /* that the last moment lay in */
	const struct record *records;
	size_t record_count;
	VEC(struct sampled_frame) stack;
};

struct sampler *sampler_open(const struct recording *recording, uint32_t task)
{
	struct sampler *sampler = xcalloc(1, sizeof(*sampler));

	sampler->recording = recording;
	sampler->whole = span_of_task(recording, task);
	return sampler;
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	task_reader_close(sampler->reader);
	unpacker_free(&sampler->unpacker);
	vec_free(&sampler->stack);
	free(sampler);
}

/* Starts in the last chunk that begins by `time`, unless the reader is there already. */
static void move_to(struct sampler *sampler, uint64_t time)
{
	const struct task *task = recording_task(sampler->recording, sampler->whole.task);
	size_t chunk = task_find_chunk(task, time);

	if (chunk == task->chunks.count || task->chunks.items[chunk].index.first_time > time)
		chunk--;
	if (!sampler->reader || chunk != sampler->chunk) {
		struct task_slice slice = { sampler->whole.task, chunk, task->chunks.count };

		task_reader_close(sampler->reader);
		sampler->reader =
			task_reader_open(sampler->recording, slice, 0, &sampler->unpacker);
		sampler->record_count = sampler->stack.count = 0;
	}
	sampler->chunk = chunk;
}

static inline void follow(struct sampler *sampler, struct record record)
{
	if (unlikely(record.kind == RECORD_EVENT))
		tape_convert_switch(sampler->recording, &record);
	vec_reserve(&sampler->stack, (size_t)record.depth + 1);
	sampler->stack.items[record.depth] = (struct sampled_frame){ record.time, record.id };
	sampler->stack.count = record.depth + (record.kind == RECORD_ENTRY);
}

size_t sampler_stack_at(struct sampler *sampler, uint64_t time, const struct sampled_frame **frames)
{
	if (time < sampler->whole.start_time || time > sampler->whole.end_time)
		return 0;
	move_to(sampler, time);
	for (;; sampler->records++, sampler->record_count--) {
		if (!sampler->record_count)
			sampler->record_count =
				task_reader_read(sampler->reader, &sampler->records);
		if (!sampler->record_count || sampler->records->time > time)
			break;
		follow(sampler, *sampler->records);
	}
	*frames = sampler->stack.items;
	return sampler->stack.count;
}
