/*
 * chunk: reads one chunk's body, checks it and decodes its columns into records.
 *
 * Nothing in the file is trusted: a chunk that fails its checksum, or disagrees with its index or
 * the catalog, is reported as damaged. Each thread needs an unpacker of its own.
 */
#pragma once

#include "trace/catalog.h"
#include "trace/record.h"
#include "utils/bytes.h"
#include "utils/cursor.h"

/* Scratch space for reading bodies. Zero is ready. */
struct unpacker {
	struct ZSTD_DCtx_s *zstd;
	struct bytes body;
};

void unpacker_free(struct unpacker *unpacker);

/* The most that `size` bytes of names or values may unpack to. No real ones come near it. */
static inline uint64_t chunk_most_unpacked(uint64_t size)
{
	return (4 << 20) + 256 * size;
}

/* These read a body and unpack a part. False if it is damaged, too large or cannot be read. */
bool chunk_unpack_entries(struct unpacker *unpacker, int fd, const struct chunk *chunk,
			  uint64_t most_size, struct bytes *out);
bool chunk_unpack_stack(struct unpacker *unpacker, int fd, const struct chunk *chunk,
			struct bytes *out);

/* The functions of a task's open frames, outermost first. */
struct open_functions {
	uint32_t *items;
	size_t count, capacity;
};

/* Zero is a decoder with no records left. */
struct chunk_decoder {
	struct bytes columns[STORE_COLUMN_COUNT];
	struct cursor tokens, times, long_times, operands;
	const struct chunk *chunk;
	uint64_t time;
	bool is_damaged;
};

bool chunk_decoder_start(struct chunk_decoder *decoder, struct unpacker *unpacker, int fd,
			 const struct chunk *chunk);
void chunk_decoder_free(struct chunk_decoder *decoder);

/*
 * Decodes up to `room` records, following the stack, and returns how many: 0 at the end or at
 * damage. Payloads are valid until the decoder starts again.
 */
size_t chunk_decode(struct chunk_decoder *decoder, const struct catalog *catalog,
		    struct open_functions *stack, struct record *records, size_t room);

/* The next frame of the column STORE_COLUMN_STACK, as the entry that opened it. */
bool chunk_decode_open_frame(struct cursor *column, const struct catalog *catalog,
			     const struct chunk *chunk, struct record *entry);
