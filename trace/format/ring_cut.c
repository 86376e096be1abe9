/*
 * ring_cut: writes what lies in a cut's time as a recording.
 *
 * A task's first chunks are decoded and written anew. The rest are copied, and only their column of
 * open frames changes: a frame that was opened before the cut's time is inherited at that time.
 */
#include "trace/format/ring_parts.h"
#include "trace/format/store_entries.h"
#include "trace/format/task_reader.h"

struct copy {
	struct ring_cut *cut;
	struct recording source;
	struct store_writer *store;
	struct unpacker unpacker;
	struct error *failure;
};

static void add_task_entry(struct copy *copy, enum store_entry_type type, uint32_t id,
			   const struct bytes *rest)
{
	auto_vec struct bytes fields = {};

	bytes_add_varint(&fields, id);
	bytes_add(&fields, rest->items, rest->count);
	store_writer_add_encoded(copy->store, type, cursor_over(fields.items, fields.count));
}

static void copy_catalog(struct copy *copy)
{
	const struct ring_cut *cut = copy->cut;
	struct cursor entries = cursor_over(cut->entries.items, cut->entries.count);

	store_entries_read(entries, &copy->source.catalog);
	while (cursor_left(&entries)) {
		enum store_entry_type type = (enum store_entry_type)cursor_varint(&entries);
		struct cursor fields = cursor_blob(&entries);

		store_writer_add_encoded(copy->store, type, fields);
	}
}

/* In `source`, a task's id is its place in the cut. */
static void sort_chunks(struct copy *copy)
{
	const struct ring_cut *cut = copy->cut;
	struct catalog *catalog = &copy->source.catalog;

	for (size_t i = 0; i < cut->tasks.count; i++)
		catalog_add_task(catalog, (struct task){}, "");
	vec_for_each(chunk, &cut->chunks) {
		const struct ring_task *task =
			ring_task_find(cut->tasks.items, cut->tasks.count, chunk->index.task);

		if (task)
			vec_push(&catalog->tasks.items[task - cut->tasks.items].chunks, *chunk);
	}
}

static void open_stack(const struct ring_cut *cut, struct open_functions *stack,
		       struct task_writer *writer)
{
	vec_for_each(function, stack)
		task_writer_add(writer,
				&(struct record){ cut->from, *function, .cause = FRAME_INHERITED });
	stack->count = 0;
}

/* Records before the cut's time only move the stack. */
static void copy_records(struct copy *copy, struct task_slice slice, struct task_writer *writer)
{
	struct ring_cut *cut = copy->cut;
	struct open_functions *stack = &cut->tasks.items[slice.task].stack;
	struct task_reader *reader = task_reader_open(&copy->source, slice, 0, &copy->unpacker);
	const struct record *records;

	if (slice.end)
		stack->count = 0;
	for (size_t count; (count = task_reader_read(reader, &records));) {
		for (const struct record *record = records; record < records + count; record++) {
			if (record->time >= cut->from) {
				open_stack(cut, stack, writer);
				task_writer_add(writer, record);
			} else if (record->kind == RECORD_ENTRY) {
				vec_push(stack, record->id);
			} else if (record->kind == RECORD_EXIT) {
				stack->count--;
			}
		}
	}
	open_stack(cut, stack, writer);
	task_reader_close(reader);
}

/* In the ring, each chunk lists its whole stack. */
static void copy_chunk(struct copy *copy, uint32_t task, const struct chunk *chunk)
{
	const struct ring_cut *cut = copy->cut;
	struct store_calls_index index = chunk->index;
	auto_vec struct bytes old_stack = {}, stack = {};
	struct record entry;

	if (!chunk_unpack_stack(&copy->unpacker, cut->fd, chunk, &old_stack)) {
		copy->failure = copy->failure ?: error_errno("cannot read the ring");
		return;
	}
	for (struct cursor column = cursor_over(old_stack.items, old_stack.count);
	     chunk_decode_open_frame(&column, &copy->source.catalog, chunk, &entry);) {
		bytes_add_varint(&stack, entry.id);
		bytes_add_varint(&stack, entry.time < cut->from ? FRAME_INHERITED : entry.cause);
		bytes_add_varint(&stack, index.first_time - MAX(entry.time, cut->from));
	}

	struct cursor body = cursor_over(copy->unpacker.body.items, chunk->body_size);
	struct store_part part = {};

	cursor_copy(&body, &part, sizeof(part));
	cursor_take(&body, part.stored_size);
	index.task = task;
	store_writer_copy_calls(copy->store, &index,
				(struct store_span){ stack.items, stack.count }, body);
}

/* A task's end is its last record, which may be older than the cut. */
static void copy_end(struct copy *copy, uint32_t index)
{
	const struct bytes *end = &copy->cut->tasks.items[index].end;
	struct cursor fields = cursor_over(end->items, end->count);
	uint64_t time = cursor_varint(&fields);
	auto_vec struct bytes rest = {};

	bytes_add_varint(&rest, MAX(time, copy->cut->from));
	bytes_add(&rest, fields.at, cursor_left(&fields));
	add_task_entry(copy, STORE_TASK_END, index, &rest);
}

static void copy_task(struct copy *copy, uint32_t index)
{
	const struct ring_task *task = &copy->cut->tasks.items[index];
	const struct task *source = recording_task(&copy->source, index);
	struct task_writer writer;
	size_t rewritten = 0;

	while (rewritten < source->chunks.count &&
	       source->chunks.items[rewritten++].index.first_time < copy->cut->from)
		continue;
	add_task_entry(copy, STORE_TASK, index, &task->start);
	task_writer_open(&writer, copy->store, index);
	copy_records(copy, (struct task_slice){ index, 0, rewritten }, &writer);
	task_writer_close(&writer);
	for (size_t i = rewritten; i < source->chunks.count; i++)
		copy_chunk(copy, index, &source->chunks.items[i]);
	if (task->end.count)
		copy_end(copy, index);
	else
		store_writer_entry(copy->store, STORE_TASK_END, FIELD_NUMBER(index),
				   FIELD_NUMBER(copy->cut->until), FIELD_TEXT(""));
}

struct error *ring_cut_write(struct ring_cut *cut, struct store_writer *store)
{
	struct copy copy = { cut, { .fd = cut->fd }, .store = store };
	uint64_t last = cut->chunks.count ? vec_last(&cut->chunks).index.last_time : 0;
	auto_free char *gap = xasprintf(
		"only the last %.3f s are here: the ring had no room for the calls before them",
		(double)(last - MIN(cut->from, last)) / 1e9);

	copy_catalog(&copy);
	sort_chunks(&copy);
	if (cut->from)
		store_writer_entry(store, STORE_GAP, FIELD_NUMBER(cut->earlier_calls),
				   FIELD_TEXT(gap));
	for (uint32_t index = 0; index < cut->tasks.count; index++)
		copy_task(&copy, index);
	catalog_free(&copy.source.catalog);
	unpacker_free(&copy.unpacker);

	struct error *err = store_writer_close(store);

	error_free(copy.failure ? err : NULL);
	return copy.failure ?: err;
}
