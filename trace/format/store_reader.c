#include "trace/format/store_reader.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <zlib.h>

#include "trace/format/chunk.h"
#include "trace/format/store_entries.h"

#define DEEP_STACK 4096

enum chunk_outcome {
	CHUNK_READ,
	CHUNK_WAS_LAST,
	CHUNK_INCOMPLETE,
	CHUNK_DAMAGED,
};

struct store_reader {
	struct recording *recording;
	uint64_t offset, file_size;
	struct unpacker unpacker;
	struct bytes index, entries;
	uint64_t room_for_entries; /* once unpacked */
	char *excess;              /* the limit that a refused chunk exceeds, or NULL */
};

static bool read_at(const struct store_reader *reader, void *out, size_t size, uint64_t offset)
{
	return pread(reader->recording->fd, out, size, (off_t)offset) == (ssize_t)size;
}

static bool is_within(struct store_reader *reader, uint64_t count, uint64_t limit, const char *what)
{
	if (count > limit)
		reader->excess = xasprintf(" (%" PRIu64 " %s, where %" PRIu64 " is the most)",
					   count, what, limit);
	return count <= limit;
}

/* Whether an index agrees with itself and with the chunk before, as the decoder relies on. */
static bool index_is_sound(const struct store_calls_index *index, const struct task *task)
{
	if (!index->records || index->first_time > index->last_time ||
	    index->last_time > INT64_MAX ||
	    index->min_depth > MIN(index->open_depth, index->close_depth) ||
	    index->open_depth - index->min_depth > index->records ||
	    index->close_depth - index->min_depth > index->records)
		return false;
	if (!task->chunks.count)
		return index->kept_depth == 0;

	const struct store_calls_index *previous = &vec_last(&task->chunks).index;

	return index->first_time >= previous->last_time &&
	       index->open_depth == previous->close_depth &&
	       index->kept_depth <= previous->min_depth;
}

/*
 * A deep stack takes memory, so its column must be large enough to list it: three varints a frame.
 * More frames than the chunk before could have opened must also take room in the file.
 */
static bool lists_its_stack(struct store_reader *reader, const struct chunk *chunk)
{
	uint64_t frames = chunk->index.open_depth - chunk->index.kept_depth;
	struct store_part column;

	return frames < DEEP_STACK ||
	       (read_at(reader, &column, sizeof(column), chunk->body_offset) &&
		column.size >= 3 * frames &&
		is_within(reader, frames, (uint64_t)STORE_MAX_RECORDS + chunk->body_size,
			  "new frames in a chunk"));
}

static bool add_calls(struct store_reader *reader, struct chunk *chunk)
{
	struct catalog *catalog = &reader->recording->catalog;
	struct cursor index = cursor_over(reader->index.items, reader->index.count);

	if (!cursor_copy(&index, &chunk->index, sizeof(chunk->index)) ||
	    chunk->index.task >= catalog->tasks.count)
		return false;

	struct task *task = &catalog->tasks.items[chunk->index.task];

	if (!is_within(reader, chunk->index.records, STORE_MAX_RECORDS, "records in a chunk") ||
	    !is_within(reader, MAX(chunk->index.open_depth, chunk->index.close_depth),
		       STORE_MAX_DEPTH, "open calls") ||
	    !index_is_sound(&chunk->index, task) || !lists_its_stack(reader, chunk))
		return false;
	vec_push(&task->chunks, *chunk);
	return true;
}

static bool add_entries(struct store_reader *reader, const struct chunk *chunk)
{
	uint64_t most_size = MIN(reader->room_for_entries, STORE_MAX_PART_SIZE);
	struct store_part part;

	if (!read_at(reader, &part, sizeof(part), chunk->body_offset) ||
	    !is_within(reader, part.size, most_size, "bytes of names") ||
	    !chunk_unpack_entries(&reader->unpacker, reader->recording->fd, chunk, most_size,
				  &reader->entries))
		return false;
	reader->room_for_entries -= reader->entries.count;
	return store_entries_read(cursor_over(reader->entries.items, reader->entries.count),
				  &reader->recording->catalog);
}

static enum chunk_outcome read_header(struct store_reader *reader, struct store_chunk *header)
{
	if (!read_at(reader, header, sizeof(*header), reader->offset))
		return CHUNK_INCOMPLETE;
	if (header->magic != STORE_CHUNK_MAGIC)
		return CHUNK_DAMAGED;
	vec_resize(&reader->index, header->index_size);
	if (!read_at(reader, reader->index.items, header->index_size,
		     reader->offset + sizeof(*header))) {
		size_t usual = header->type == STORE_CALLS ? sizeof(struct store_calls_index) : 0;

		/* A damaged size may point past the end, too. */
		return header->index_size == usual ? CHUNK_INCOMPLETE : CHUNK_DAMAGED;
	}

	uLong checksum = crc32(0, (Bytef *)header, offsetof(struct store_chunk, index_checksum));

	if (crc32(checksum, reader->index.items, header->index_size) != header->index_checksum ||
	    !is_within(reader, header->body_size, STORE_MAX_PART_SIZE, "bytes in a chunk"))
		return CHUNK_DAMAGED;
	return CHUNK_READ;
}

static enum chunk_outcome read_chunk(struct store_reader *reader)
{
	struct store_chunk header;
	enum chunk_outcome outcome = read_header(reader, &header);

	if (outcome != CHUNK_READ)
		return outcome;

	struct chunk chunk = {
		.body_offset = reader->offset + sizeof(header) + header.index_size,
		.body_size = header.body_size,
		.body_checksum = header.body_checksum,
	};

	if (chunk.body_offset + chunk.body_size > reader->file_size)
		return CHUNK_INCOMPLETE;
	if ((header.type == STORE_CALLS && !add_calls(reader, &chunk)) ||
	    (header.type == STORE_CATALOG && !add_entries(reader, &chunk)))
		return CHUNK_DAMAGED;
	reader->offset = chunk.body_offset + chunk.body_size;
	return header.type == STORE_END ? CHUNK_WAS_LAST : CHUNK_READ;
}

static struct error *check_file(struct store_reader *reader, const char *path)
{
	struct store_header header;
	struct stat status;

	if (fstat(reader->recording->fd, &status) != 0)
		return error_errno("cannot read %s", path);
	if (!S_ISREG(status.st_mode))
		return error_new("%s is not a regular file", path);
	if (!read_at(reader, &header, sizeof(header), 0))
		return error_new("%s is cut short before the end of its header", path);
	if (memcmp(header.magic, STORE_MAGIC, sizeof(header.magic)) != 0 || !header.version)
		return error_new("%s is not a calltrail recording, or its header is damaged", path);
	if (header.version > STORE_VERSION)
		return error_new("%s has format version %u, and this calltrail reads up to version "
				 "%u: it needs a newer calltrail",
				 path, header.version, STORE_VERSION);
	reader->offset = sizeof(header);
	reader->file_size = (uint64_t)status.st_size;
	reader->room_for_entries = chunk_most_unpacked(reader->file_size);
	return NULL;
}

struct error *store_read(struct recording *recording, const char *path)
{
	struct store_reader reader = { .recording = recording };
	struct error *err = check_file(&reader, path);
	enum chunk_outcome outcome = CHUNK_READ;

	if (err)
		return err;
	while (outcome == CHUNK_READ)
		outcome = read_chunk(&reader);
	if (outcome == CHUNK_INCOMPLETE)
		recording->is_cut_short = true;
	if (outcome == CHUNK_DAMAGED && !recording->damage)
		recording->damage =
			xasprintf("%s is damaged at byte %" PRIu64 " of %" PRIu64
				  "%s, and the rest cannot be read",
				  path, reader.offset, reader.file_size, reader.excess ?: "");
	free(reader.excess);
	unpacker_free(&reader.unpacker);
	vec_free(&reader.index);
	vec_free(&reader.entries);
	return NULL;
}
