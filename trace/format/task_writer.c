#include "trace/format/task_writer.h"

/* Room starts small, since a million goroutines may make a few calls each. */
#define FIRST_ROOM 16

#define OPERAND_BYTES_IN_CHUNK (256 << 10)

void task_writer_open(struct task_writer *writer, struct store_writer *store, uint32_t task)
{
	*writer = (struct task_writer){ .store = store, .index.task = task };
}

static void write_chunk(struct task_writer *writer)
{
	struct store_calls_index *index = &writer->index;
	const struct store_span columns[STORE_COLUMN_COUNT] = {
		[STORE_COLUMN_STACK] = { writer->initial_stack.items, writer->initial_stack.count },
		[STORE_COLUMN_TOKENS] = { writer->tokens, writer->token_count * sizeof(uint16_t) },
		[STORE_COLUMN_TIMES] = { writer->times, index->records },
		[STORE_COLUMN_LONG_TIMES] = { writer->long_times.items, writer->long_times.count },
		[STORE_COLUMN_OPERANDS] = { writer->operands.items, writer->operands.count },
	};

	if (!index->records)
		return;
	index->close_depth = (uint32_t)writer->stack.count;
	store_writer_add_calls(writer->store, index, columns);
	*index = (struct store_calls_index){
		.task = index->task,
		.last_time = index->last_time,
		.kept_depth = store_writer_wants_whole_stacks(writer->store) ? 0 : index->min_depth,
	};
	writer->token_count = 0;
	writer->long_times.count = writer->operands.count = 0;
}

static void begin_chunk(struct task_writer *writer, uint64_t time)
{
	struct store_calls_index *index = &writer->index;

	writer->initial_stack.count = 0;
	index->first_time = index->last_time = time;
	index->open_depth = index->min_depth = (uint32_t)writer->stack.count;
	for (size_t depth = index->kept_depth; depth < index->open_depth; depth++) {
		const struct task_writer_frame *frame = &writer->stack.items[depth];

		bytes_add_varint(&writer->initial_stack, frame->function);
		bytes_add_varint(&writer->initial_stack, frame->cause);
		bytes_add_varint(&writer->initial_stack, time - frame->entry_time);
	}
}

static void make_room(struct task_writer *writer, uint64_t time)
{
	if (writer->index.records == STORE_MAX_RECORDS ||
	    writer->operands.count >= OPERAND_BYTES_IN_CHUNK)
		write_chunk(writer);
	if (writer->index.records == writer->room) {
		writer->room = MAX(writer->room * 4, FIRST_ROOM);
		/* A record with a payload takes two tokens. */
		writer->tokens = xreallocarray(writer->tokens, writer->room * 2, sizeof(uint16_t));
		writer->times = xreallocarray(writer->times, writer->room, 1);
	}
	if (!writer->index.records)
		begin_chunk(writer, time);
}

static uint16_t open_frame(struct task_writer *writer, const struct record *entry, uint64_t time)
{
	vec_push(&writer->stack, { time, entry->id, entry->cause });
	writer->index.calls += entry->cause == FRAME_NORMAL;
	if (entry->cause == FRAME_NORMAL && entry->id <= RUN_HIGHEST_FUNCTION)
		return (uint16_t)(STORE_TOKEN_FIRST_CALL + entry->id);
	bytes_add_varint(&writer->operands, entry->id);
	bytes_add_varint(&writer->operands, entry->cause);
	return STORE_TOKEN_ENTRY;
}

static uint16_t close_frame(struct task_writer *writer, const struct record *exit, uint64_t time)
{
	uint64_t duration = time - writer->stack.items[--writer->stack.count].entry_time;

	writer->index.longest = MAX(writer->index.longest, duration);
	writer->index.min_depth = MIN(writer->index.min_depth, (uint32_t)writer->stack.count);
	if (exit->cause == FRAME_NORMAL)
		return STORE_TOKEN_RETURN;
	bytes_add_varint(&writer->operands, exit->cause);
	return STORE_TOKEN_EXIT;
}

static void add_token(struct task_writer *writer, uint16_t token, uint64_t time)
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

void task_writer_add(struct task_writer *writer, const struct record *record)
{
	uint64_t time = MAX(record->time, writer->index.last_time);
	uint16_t token;

	if (record->kind == RECORD_EXIT && !writer->stack.count)
		return;
	if (unlikely(!writer->index.records || writer->index.records == writer->room ||
		     writer->operands.count >= OPERAND_BYTES_IN_CHUNK))
		make_room(writer, time);
	if (record->payload_size) {
		writer->tokens[writer->token_count++] = STORE_TOKEN_PAYLOAD;
		bytes_add_blob(&writer->operands, record->payload, record->payload_size);
	}
	if (record->kind == RECORD_ENTRY) {
		token = open_frame(writer, record, time);
	} else if (record->kind == RECORD_EXIT) {
		token = close_frame(writer, record, time);
	} else {
		token = record->kind == RECORD_EVENT ? STORE_TOKEN_EVENT : STORE_TOKEN_LOST;
		bytes_add_varint(&writer->operands, record->id);
		writer->index.events++;
	}
	add_token(writer, token, time);
}

struct task_run task_writer_reserve(struct task_writer *writer, uint64_t time, size_t most,
				    bool with_payloads)
{
	const struct store_calls_index *index = &writer->index;

	make_room(writer, MAX(time, index->last_time));

	size_t room = MIN(writer->room - index->records, most);

	vec_reserve(&writer->stack, writer->stack.count + room);
	vec_reserve(&writer->long_times, writer->long_times.count + room * VARINT_ROOM);
	vec_reserve(&writer->operands,
		    writer->operands.count + 1 + with_payloads * room * (RUN_LARGEST_PAYLOAD + 1));
	writer->lowest = writer->stack.items + index->min_depth;
	return (struct task_run){
		.room = room,
		.last_time = index->last_time,
		.tokens = writer->tokens + writer->token_count,
		.deltas = writer->times + index->records,
		.long_times = writer->long_times.items + writer->long_times.count,
		.operands = writer->operands.items + writer->operands.count,
		.top = writer->stack.items + writer->stack.count,
		.writer = writer,
	};
}

void task_writer_commit(struct task_writer *writer, const struct task_run *run)
{
	struct store_calls_index *index = &writer->index;
	size_t depth = (size_t)(run->top - writer->stack.items);

	index->calls += (uint32_t)((run->count + depth - writer->stack.count) / 2);
	index->records += (uint32_t)run->count;
	index->min_depth = (uint32_t)(writer->lowest - writer->stack.items);
	index->last_time = run->last_time;
	writer->stack.count = depth;
	writer->token_count = (size_t)(run->tokens - writer->tokens) + run->count;
	writer->long_times.count = (size_t)(run->long_times - writer->long_times.items);
	writer->operands.count = (size_t)(run->operands - writer->operands.items);
}

void task_writer_flush(struct task_writer *writer)
{
	write_chunk(writer);
	free(take_pointer(writer->tokens));
	free(take_pointer(writer->times));
	writer->room = 0;
	vec_shrink(&writer->stack);
	vec_free(&writer->initial_stack);
	vec_free(&writer->long_times);
	vec_free(&writer->operands);
}

void task_writer_close(struct task_writer *writer)
{
	task_writer_flush(writer);
	vec_free(&writer->stack);
}
