#include "trace/format/chunk.h"

#include <zlib.h>
#include <zstd.h>

#define LONGEST_VARINT 10

void unpacker_free(struct unpacker *unpacker)
{
	ZSTD_freeDCtx(take_pointer(unpacker->zstd));
	vec_free(&unpacker->body);
}

static bool unpack_part(struct unpacker *unpacker, struct cursor *body, uint64_t most_size,
			struct bytes *out)
{
	struct store_part part;

	out->count = 0;
	if (!cursor_copy(body, &part, sizeof(part)) ||
	    part.size > MIN(most_size, STORE_MAX_PART_SIZE))
		return false;

	const void *stored = cursor_take(body, part.stored_size);

	if (!stored)
		return false;
	if (part.size == part.stored_size) {
		bytes_add(out, stored, part.size);
		return true;
	}
	if (!unpacker->zstd && !(unpacker->zstd = ZSTD_createDCtx()))
		return false;
	vec_reserve(out, part.size);
	if (ZSTD_decompressDCtx(unpacker->zstd, out->items, part.size, stored, part.stored_size) !=
	    part.size) {
		vec_free(out);
		return false;
	}
	out->count = part.size;
	return true;
}

/* A damaged body is empty. */
static struct cursor read_body(struct unpacker *unpacker, int fd, const struct chunk *chunk)
{
	size_t size = chunk->body_size;

	vec_reserve(&unpacker->body, size);
	if (pread(fd, unpacker->body.items, size, (off_t)chunk->body_offset) != (ssize_t)size ||
	    crc32(0, unpacker->body.items, size) != chunk->body_checksum)
		size = 0;
	return cursor_over(unpacker->body.items, size);
}

/* Limits each column by the chunk's index, since every open task keeps its columns in memory. */
static uint64_t most_size_of(const struct chunk *chunk, enum store_column column)
{
	const struct store_calls_index *index = &chunk->index;

	switch (column) {
	case STORE_COLUMN_STACK:
		return (uint64_t)(index->open_depth - index->kept_depth) * 3 * LONGEST_VARINT;
	case STORE_COLUMN_TOKENS:
		return (uint64_t)index->records * 2 * sizeof(uint16_t);
	case STORE_COLUMN_TIMES:
		return index->records;
	case STORE_COLUMN_LONG_TIMES:
		return (uint64_t)index->records * LONGEST_VARINT;
	default:
		return chunk_most_unpacked(chunk->body_size);
	}
}

bool chunk_unpack_entries(struct unpacker *unpacker, int fd, const struct chunk *chunk,
			  uint64_t most_size, struct bytes *out)
{
	struct cursor body = read_body(unpacker, fd, chunk);

	return unpack_part(unpacker, &body, most_size, out);
}

bool chunk_unpack_stack(struct unpacker *unpacker, int fd, const struct chunk *chunk,
			struct bytes *out)
{
	struct cursor body = read_body(unpacker, fd, chunk);

	return unpack_part(unpacker, &body, most_size_of(chunk, STORE_COLUMN_STACK), out);
}

static bool unpack_columns(struct unpacker *unpacker, int fd, const struct chunk *chunk,
			   struct bytes *columns)
{
	struct cursor body = read_body(unpacker, fd, chunk);

	for (enum store_column column = 0; column < STORE_COLUMN_COUNT; column++) {
		if (!unpack_part(unpacker, &body, most_size_of(chunk, column), &columns[column]))
			return false;
	}
	return true;
}

static struct cursor column_of(const struct chunk_decoder *decoder, enum store_column column)
{
	return cursor_over(decoder->columns[column].items, decoder->columns[column].count);
}

bool chunk_decoder_start(struct chunk_decoder *decoder, struct unpacker *unpacker, int fd,
			 const struct chunk *chunk)
{
	decoder->is_damaged = !unpack_columns(unpacker, fd, chunk, decoder->columns) ||
			      decoder->columns[STORE_COLUMN_TIMES].count != chunk->index.records;
	decoder->chunk = chunk;
	decoder->time = chunk->index.first_time;
	decoder->tokens = column_of(decoder, STORE_COLUMN_TOKENS);
	decoder->times = column_of(decoder, STORE_COLUMN_TIMES);
	decoder->long_times = column_of(decoder, STORE_COLUMN_LONG_TIMES);
	decoder->operands = column_of(decoder, STORE_COLUMN_OPERANDS);
	return !decoder->is_damaged;
}

void chunk_decoder_free(struct chunk_decoder *decoder)
{
	for (size_t i = 0; i < STORE_COLUMN_COUNT; i++)
		vec_free(&decoder->columns[i]);
	*decoder = (struct chunk_decoder){};
}

static bool is_entry_cause(uint64_t cause)
{
	return cause == FRAME_NORMAL || cause == FRAME_RESUMED || cause == FRAME_INHERITED ||
	       cause == FRAME_ATTACHED;
}

bool chunk_decode_open_frame(struct cursor *column, const struct catalog *catalog,
			     const struct chunk *chunk, struct record *entry)
{
	uint64_t function = cursor_varint(column);
	uint64_t cause = cursor_varint(column);
	uint64_t age = cursor_varint(column);

	*entry = (struct record){
		.time = chunk->index.first_time - age,
		.id = (uint32_t)function,
		.cause = (uint8_t)cause,
	};
	return !column->failed && function < catalog->functions.count && is_entry_cause(cause) &&
	       age <= chunk->index.first_time;
}

/*
 * Decodes calls and returns up to the first other token. Which of the two comes next is hard to
 * predict, so there is no branch on it. The stack has room for one more frame than can open.
 */
static size_t decode_plain(struct chunk_decoder *decoder, size_t function_count,
			   struct open_functions *stack, struct record *records, size_t room)
{
	const uint8_t *tokens = decoder->tokens.at, *times = decoder->times.at;
	const uint64_t last_time = decoder->chunk->index.last_time;
	const size_t min_depth = decoder->chunk->index.min_depth;
	uint32_t *functions = stack->items;
	uint64_t time = decoder->time;
	size_t depth = stack->count, count = 0;

	room = MIN(room, cursor_left(&decoder->tokens) / sizeof(uint16_t));
	for (; count < room; count++) {
		uint16_t token;

		memcpy(&token, tokens + count * sizeof(token), sizeof(token));

		size_t is_call = token != STORE_TOKEN_RETURN;
		uint32_t function = (uint32_t)(token - STORE_TOKEN_FIRST_CALL) & -(uint32_t)is_call;
		uint64_t delta = times[count];

		if (unlikely(function >= function_count) || unlikely(depth + is_call <= min_depth))
			break;
		if (unlikely(delta == STORE_LONG_DELTA))
			delta = cursor_varint(&decoder->long_times);
		if (unlikely(delta > last_time - time)) {
			decoder->is_damaged = true;
			break;
		}
		time += delta;
		functions[depth] = function;
		depth += is_call - 1;
		records[count] = (struct record){
			.time = time,
			.id = functions[depth],
			.depth = (uint32_t)depth,
			.kind = is_call ? RECORD_ENTRY : RECORD_EXIT,
		};
		depth += is_call;
	}
	decoder->tokens.at += count * sizeof(uint16_t);
	decoder->times.at += count;
	decoder->time = time;
	stack->count = depth;
	return count;
}

static bool open_frame(struct open_functions *stack, const struct catalog *catalog,
		       uint64_t function, uint64_t cause, struct record *record)
{
	record->kind = RECORD_ENTRY;
	record->cause = (uint8_t)cause;
	record->id = (uint32_t)function;
	if (function >= catalog->functions.count || !is_entry_cause(cause))
		return false;
	stack->items[stack->count++] = record->id;
	return true;
}

static bool close_frame(struct open_functions *stack, const struct chunk *chunk, uint64_t cause,
			struct record *record)
{
	if (stack->count <= chunk->index.min_depth || cause > FRAME_ESTIMATED)
		return false;
	record->kind = RECORD_EXIT;
	record->cause = (uint8_t)cause;
	record->id = stack->items[--stack->count];
	record->depth = (uint32_t)stack->count;
	return true;
}

static bool decode_token(struct chunk_decoder *decoder, const struct catalog *catalog,
			 struct open_functions *stack, uint64_t token, struct record *record)
{
	if (token >= STORE_TOKEN_FIRST_CALL)
		return open_frame(stack, catalog, token - STORE_TOKEN_FIRST_CALL, FRAME_NORMAL,
				  record);
	if (token == STORE_TOKEN_RETURN)
		return close_frame(stack, decoder->chunk, FRAME_NORMAL, record);

	uint64_t operand = cursor_varint(&decoder->operands);
	uint64_t cause = token == STORE_TOKEN_ENTRY ? cursor_varint(&decoder->operands) : 0;

	if (decoder->operands.failed)
		return false;
	record->id = (uint32_t)MIN(operand, UINT32_MAX);
	switch (token) {
	case STORE_TOKEN_ENTRY:
		return open_frame(stack, catalog, operand, cause, record);
	case STORE_TOKEN_EXIT:
		return close_frame(stack, decoder->chunk, operand, record);
	case STORE_TOKEN_EVENT:
		record->kind = RECORD_EVENT;
		return operand < catalog->events.count;
	case STORE_TOKEN_LOST:
		record->kind = RECORD_LOST;
		return true;
	default:
		return false;
	}
}

static bool decode_any(struct chunk_decoder *decoder, const struct catalog *catalog,
		       struct open_functions *stack, struct record *record)
{
	uint64_t token = cursor_uint(&decoder->tokens, sizeof(uint16_t));
	uint64_t delta = cursor_uint(&decoder->times, 1);

	if (delta == STORE_LONG_DELTA)
		delta = cursor_varint(&decoder->long_times);
	if (delta > decoder->chunk->index.last_time - decoder->time)
		return false;
	decoder->time += delta;
	*record = (struct record){ .time = decoder->time, .depth = (uint32_t)stack->count };
	if (token == STORE_TOKEN_PAYLOAD) {
		struct cursor payload = cursor_blob(&decoder->operands);

		record->payload = payload.at;
		record->payload_size = (uint32_t)cursor_left(&payload);
		token = cursor_uint(&decoder->tokens, sizeof(uint16_t));
	}
	return !decoder->tokens.failed && !decoder->operands.failed &&
	       decode_token(decoder, catalog, stack, token, record);
}

size_t chunk_decode(struct chunk_decoder *decoder, const struct catalog *catalog,
		    struct open_functions *stack, struct record *records, size_t room)
{
	size_t count = 0;

	if (!decoder->chunk || decoder->is_damaged)
		return 0;
	room = MIN(room, cursor_left(&decoder->times));
	if (!room) {
		decoder->is_damaged = stack->count != decoder->chunk->index.close_depth ||
				      decoder->long_times.failed;
		return 0;
	}
	vec_reserve(stack, stack->count + room + 1);
	while (!decoder->is_damaged) {
		count += decode_plain(decoder, catalog->functions.count, stack, records + count,
				      room - count);
		if (count == room || decoder->is_damaged)
			break;
		if (decode_any(decoder, catalog, stack, &records[count]))
			count++;
		else
			decoder->is_damaged = true;
	}
	return count;
}
