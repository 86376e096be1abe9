#include "analysis/browse/span.h"

#include "trace/format/task_reader.h"
#include "trace/value.h"

struct span span_of_task(const struct recording *recording, uint32_t id)
{
	const struct task *task = recording_task(recording, id);
	const struct store_calls_index *last = &vec_last(&task->chunks).index;
	struct span span = {
		.last = position_of_chunk(task, task->chunks.count) - 1,
		.start_time = task->chunks.items[0].index.first_time,
		.end_time = MAX(last->last_time, last->close_depth ? task->end_time : 0),
		.task = id,
		.kind = SPAN_TASK,
	};

	vec_for_each(chunk, &task->chunks)
		span.count += chunk->index.calls;
	span.total = span.end_time - span.start_time;
	return span;
}

struct span span_begin(uint32_t task, uint64_t position, const struct record *record)
{
	static const uint8_t kinds[] = {
		[RECORD_ENTRY] = SPAN_CALL, [RECORD_EVENT] = SPAN_EVENT, [RECORD_LOST] = SPAN_LOST
	};

	return (struct span){
		.first = position,
		.last = position,
		.start_time = record->time,
		.end_time = record->time,
		.count = record->kind == RECORD_ENTRY,
		.task = task,
		.depth = record->depth,
		.id = record->id,
		.kind = kinds[record->kind],
		.entry_cause = record->cause,
		.is_open = record->kind == RECORD_ENTRY,
		.has_arguments = record->payload_size > 0,
	};
}

static void end_at(struct span *call, uint64_t position, uint64_t time)
{
	call->last = position;
	call->end_time = MAX(time, call->start_time);
	call->total = call->longest = call->end_time - call->start_time;
}

void span_close(struct span *call, uint64_t position, const struct record *record)
{
	call->is_open = record->kind != RECORD_EXIT || record->depth != call->depth;
	end_at(call, position - call->is_open, record->time);
	if (call->is_open)
		return;
	call->exit_cause = record->cause;
	call->has_result = record->payload_size > 0;
}

void span_leave_open(struct span *call, const struct span *outer)
{
	end_at(call, outer->last - (outer->kind == SPAN_CALL && !outer->is_open), outer->end_time);
}

static void find_end(struct position_reader *reader, struct span *call)
{
	struct position_batch batch;

	position_reader_seek(reader, call->task, call->first + 1);
	while (position_reader_read(reader, call->depth, &batch)) {
		for (size_t i = 0; i < batch.count; i++) {
			if (batch.records[i].depth <= call->depth) {
				span_close(call, batch.position + i, &batch.records[i]);
				return;
			}
		}
	}

	struct span whole = span_of_task(position_reader_recording(reader), call->task);

	span_leave_open(call, &whole);
}

bool span_read_call(struct position_reader *reader, uint32_t task, uint64_t position,
		    struct span *out)
{
	struct position_batch batch;

	position_reader_seek(reader, task, position);
	if (!position_reader_read(reader, ANY_DEPTH, &batch) || batch.records->kind != RECORD_ENTRY)
		return false;
	*out = span_begin(task, position, batch.records);
	find_end(reader, out);
	return true;
}

bool span_find_call(struct position_reader *reader, uint32_t task_id, uint64_t time,
		    uint32_t function, uint32_t depth, struct span *out)
{
	const struct recording *recording = position_reader_recording(reader);
	const struct task *task = recording_task(recording, task_id);
	uint32_t namesake = recording_function(recording, function)->namesake;
	struct position_batch batch;

	if (!task->chunks.count || time < task->chunks.items[0].index.first_time)
		return false;
	position_reader_seek(reader, task_id, position_of_chunk(task, task_find_chunk(task, time)));
	while (position_reader_read(reader, ANY_DEPTH, &batch) && batch.records[0].time <= time) {
		for (size_t i = 0; i < batch.count; i++) {
			const struct record *record = &batch.records[i];

			if (record->time != time || record->kind != RECORD_ENTRY ||
			    (depth != ANY_DEPTH && record->depth != depth) ||
			    recording_function(recording, record->id)->namesake != namesake)
				continue;
			return span_read_call(reader, task_id, batch.position + i, out);
		}
	}
	return false;
}

void span_format_values(struct position_reader *reader, uint32_t task, uint64_t position,
			const char *separator, struct bytes *text)
{
	struct position_batch batch;

	position_reader_seek(reader, task, position);
	if (position_reader_read(reader, ANY_DEPTH, &batch) && batch.position == position)
		payload_format(text, batch.records->payload, batch.records->payload_size,
			       separator);
}
