#include "trace/format/store_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <zlib.h>

#include "trace/catalog.h"
#include "trace/format/packer.h"
#include "trace/net/transfer.h"

#define CATALOG_CHUNK_SIZE (256 << 10)

/* Of a limited file, one part in this many is kept for its closing entries. */
#define CLOSING_SHARE 16

/* What one thread needs to make a chunk. */
struct chunk_maker {
	struct packer *packer;
	struct bytes chunk;
};

struct store_writer {
	pthread_mutex_t lock;
	int fd;
	char *path;
	off_t size;
	struct error *failure;
	struct bytes catalog, fields;
	VEC(struct chunk_maker) idle_makers;
	struct store_listener listener;
	uint64_t limit; /* or 0 */
	bool is_remote, is_full, takes_no_entries;
};

/* Half a chunk cannot be taken back, so nothing follows a failure. */
static bool send_on(struct store_writer *writer, const void *data, size_t size)
{
	if (!writer->failure && !transfer_send(writer->fd, data, size))
		writer->failure =
			error_wrap(transfer_explain(writer->fd), "cannot send to %s", writer->path);
	writer->size += (off_t)size;
	return !writer->failure;
}

static bool append(struct store_writer *writer, const void *data, size_t size)
{
	if (writer->is_remote)
		return send_on(writer, data, size);
	for (size_t done = 0; done < size;) {
		ssize_t written = pwrite(writer->fd, (const char *)data + done, size - done,
					 writer->size + (off_t)done);

		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0) {
			if (!writer->failure)
				writer->failure = error_errno("cannot write %s", writer->path);
			/* Readers ignore a partial chunk, so a failure here does no harm. */
			(void)!ftruncate(writer->fd, writer->size);
			return false;
		}
		done += (size_t)written;
	}
	writer->size += (off_t)size;
	return true;
}

static struct chunk_maker take_maker(struct store_writer *writer)
{
	if (writer->idle_makers.count)
		return writer->idle_makers.items[--writer->idle_makers.count];
	return (struct chunk_maker){ .packer = packer_new() };
}

static void add_part(struct chunk_maker *maker, struct store_span span, enum part_kind kind)
{
	struct bytes *chunk = &maker->chunk;
	struct store_part part = { (uint32_t)span.size, (uint32_t)span.size };

	vec_reserve(chunk, chunk->count + sizeof(part) + packer_bound(span.size));

	uint8_t *data = chunk->items + chunk->count + sizeof(part);
	size_t packed = packer_pack(maker->packer, kind, span.data, span.size, data);

	if (packed < span.size)
		part.stored_size = (uint32_t)packed;
	else if (span.data)
		memcpy(data, span.data, span.size);
	bytes_add(chunk, &part, sizeof(part));
	chunk->count += part.stored_size;
}

/* Puts the header and the index before a body. Returns the header. */
static struct store_chunk frame_chunk(struct bytes *chunk, enum store_chunk_type type,
				      struct store_span index)
{
	size_t body_start = sizeof(struct store_chunk) + index.size;
	struct store_chunk header = {
		.magic = STORE_CHUNK_MAGIC,
		.type = type,
		.index_size = (uint16_t)index.size,
		.body_size = (uint32_t)(chunk->count - body_start),
		.body_checksum = (uint32_t)crc32(0, chunk->items + body_start,
						 (uInt)(chunk->count - body_start)),
	};
	uLong checksum = crc32(0, (Bytef *)&header, offsetof(struct store_chunk, index_checksum));

	if (index.size)
		memcpy(chunk->items + sizeof(header), index.data, index.size);
	header.index_checksum =
		(uint32_t)crc32(checksum, chunk->items + sizeof(header), header.index_size);
	memcpy(chunk->items, &header, sizeof(header));
	return header;
}

static struct store_chunk make_chunk(struct chunk_maker *maker, enum store_chunk_type type,
				     struct store_span index, const struct store_span *parts,
				     size_t part_count)
{
	static const enum part_kind kinds[STORE_COLUMN_COUNT] = {
		[STORE_COLUMN_TOKENS] = PART_TOKENS,
		[STORE_COLUMN_TIMES] = PART_TIMES,
	};
	struct bytes *chunk = &maker->chunk;

	vec_resize(chunk, sizeof(struct store_chunk) + index.size);
	for (size_t i = 0; i < part_count; i++)
		add_part(maker, parts[i], kinds[i]);
	return frame_chunk(chunk, type, index);
}

static bool has_room(struct store_writer *writer, enum store_chunk_type type, size_t chunk_size)
{
	uint64_t size = (uint64_t)writer->size + chunk_size + sizeof(struct store_chunk);

	if (!writer->limit || type == STORE_END)
		return true;
	writer->is_full |= size > writer->limit - writer->limit / CLOSING_SHARE;
	if (type == STORE_CALLS)
		return !writer->is_full;
	writer->takes_no_entries |= size > writer->limit;
	return !writer->takes_no_entries;
}

/* For a chunk without an index. False if it could not be written. */
static bool write_chunk(struct store_writer *writer, enum store_chunk_type type,
			const struct store_span *parts, size_t part_count)
{
	struct chunk_maker maker = take_maker(writer);

	make_chunk(&maker, type, (struct store_span){}, parts, part_count);
	vec_push(&writer->idle_makers, maker);
	return !has_room(writer, type, maker.chunk.count) ||
	       append(writer, maker.chunk.items, maker.chunk.count);
}

void store_writer_flush_catalog(struct store_writer *writer)
{
	struct store_span entries = { writer->catalog.items, writer->catalog.count };

	/* After a failure entries stay here, since later ones may refer to them. */
	if (entries.size && !writer->failure && write_chunk(writer, STORE_CATALOG, &entries, 1))
		writer->catalog.count = 0;
}

static void add_encoded(struct store_writer *writer, enum store_entry_type type,
			struct cursor fields)
{
	size_t start = writer->catalog.count;

	/* Frames that are left open must not count the time in which calls were dropped. */
	if (writer->is_full && (type == STORE_TASK_END || type == STORE_TASK))
		return;
	bytes_add_varint(&writer->catalog, type);
	bytes_add_blob(&writer->catalog, fields.at, cursor_left(&fields));
	if (writer->listener.take_entry)
		writer->listener.take_entry(
			writer->listener.context, type,
			cursor_over(writer->catalog.items + start, writer->catalog.count - start));
	if (writer->catalog.count >= CATALOG_CHUNK_SIZE)
		store_writer_flush_catalog(writer);
}

void store_writer_add_encoded(struct store_writer *writer, enum store_entry_type type,
			      struct cursor fields)
{
	pthread_mutex_lock(&writer->lock);
	add_encoded(writer, type, fields);
	pthread_mutex_unlock(&writer->lock);
}

void store_writer_add_entry(struct store_writer *writer, enum store_entry_type type,
			    const struct store_field *fields, size_t count)
{
	add_encoded(writer, type, store_fields_encode(fields, count, &writer->fields));
}

void store_writer_add_file(struct store_writer *writer, int fd)
{
	struct stat status;
	off_t at = sizeof(struct store_header);
	off_t end = fstat(fd, &status) ? 0 : status.st_size - (off_t)sizeof(struct store_chunk);

	auto_free uint8_t *piece = xmalloc(CATALOG_CHUNK_SIZE);

	while (at < end) {
		ssize_t size = pread(fd, piece, (size_t)MIN(end - at, CATALOG_CHUNK_SIZE), at);

		if (size <= 0 || !append(writer, piece, (size_t)size))
			break;
		at += size;
	}
	if (at != end && !writer->failure)
		writer->failure = error_errno("cannot copy a recording to %s", writer->path);
}

static void append_calls(struct store_writer *writer, const struct bytes *chunk,
			 const struct store_chunk *header, const struct store_calls_index *index)
{
	store_writer_flush_catalog(writer);
	if (!writer->failure && has_room(writer, STORE_CALLS, chunk->count) &&
	    append(writer, chunk->items, chunk->count) && writer->listener.take_chunk)
		writer->listener.take_chunk(
			writer->listener.context,
			&(struct chunk){ *index, (uint64_t)writer->size - header->body_size,
					 header->body_size, header->body_checksum });
}

void store_writer_add_calls(struct store_writer *writer, const struct store_calls_index *index,
			    const struct store_span columns[STORE_COLUMN_COUNT])
{
	pthread_mutex_lock(&writer->lock);

	struct chunk_maker maker = take_maker(writer);

	pthread_mutex_unlock(&writer->lock);

	struct store_chunk header =
		make_chunk(&maker, STORE_CALLS, (struct store_span){ index, sizeof(*index) },
			   columns, STORE_COLUMN_COUNT);

	pthread_mutex_lock(&writer->lock);
	append_calls(writer, &maker.chunk, &header, index);
	vec_push(&writer->idle_makers, maker);
	pthread_mutex_unlock(&writer->lock);
}

void store_writer_copy_calls(struct store_writer *writer, const struct store_calls_index *index,
			     struct store_span stack, struct cursor other_parts)
{
	struct chunk_maker maker = take_maker(writer);

	vec_resize(&maker.chunk, sizeof(struct store_chunk) + sizeof(*index));
	add_part(&maker, stack, PART_PLAIN);
	bytes_add(&maker.chunk, other_parts.at, cursor_left(&other_parts));

	struct store_chunk header = frame_chunk(&maker.chunk, STORE_CALLS,
						(struct store_span){ index, sizeof(*index) });

	append_calls(writer, &maker.chunk, &header, index);
	vec_push(&writer->idle_makers, maker);
}

void store_writer_listen(struct store_writer *writer, struct store_listener listener)
{
	writer->listener = listener;
}

bool store_writer_wants_whole_stacks(const struct store_writer *writer)
{
	return writer->listener.take_chunk;
}

void store_writer_limit(struct store_writer *writer, uint64_t size)
{
	writer->limit = size;
}

bool store_writer_is_full(const struct store_writer *writer)
{
	return writer->is_full;
}

const struct error *store_writer_failure(const struct store_writer *writer)
{
	return writer->failure;
}

static struct error *release(struct store_writer *writer)
{
	struct error *err = writer->failure;

	if (writer->is_remote && !err && (err = transfer_finish(writer->fd)))
		err = error_wrap(err, "cannot send to %s", writer->path);
	if (writer->fd >= 0 && close(writer->fd) != 0 && !err)
		err = error_errno("cannot write %s", writer->path);
	vec_for_each(maker, &writer->idle_makers) {
		packer_free(maker->packer);
		vec_free(&maker->chunk);
	}
	vec_free(&writer->idle_makers);
	vec_free(&writer->catalog);
	vec_free(&writer->fields);
	free(writer->path);
	free(writer);
	return err;
}

/* Takes over the path and the descriptor, which is negative if it could not be opened. */
static struct error *start(char *path, int fd, struct store_writer **out)
{
	const struct store_header header = { STORE_MAGIC, STORE_VERSION };
	struct store_writer *writer = xcalloc(1, sizeof(*writer));

	writer->path = path;
	writer->fd = fd;
	writer->is_remote = isfdtype(fd, S_IFSOCK) == 1;
	pthread_mutex_init(&writer->lock, NULL);
	if (fd < 0)
		writer->failure = error_errno("cannot create %s", writer->path);
	else
		append(writer, &header, sizeof(header));
	if (writer->failure)
		return release(writer);
	*out = writer;
	return NULL;
}

struct error *store_writer_create(const char *directory, struct store_writer **out)
{
	char *path = xasprintf("%s/%s", directory, STORE_FILE_NAME);
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd >= 0)
		flock(fd, LOCK_EX | LOCK_NB);
	return start(path, fd, out);
}

struct error *store_writer_create_unnamed(struct store_writer **out, int *fd)
{
	const char *directory = getenv("TMPDIR") ?: "/tmp";
	char *path = xasprintf("a temporary file in %s", directory);

	*fd = open(directory, O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
	if (*fd < 0)
		*fd = memfd_create("calltrail", MFD_CLOEXEC);
	return start(path, *fd < 0 ? -1 : fcntl(*fd, F_DUPFD_CLOEXEC, 0), out);
}

struct error *store_writer_create_in_memory(struct store_writer **out, int *fd)
{
	*fd = memfd_create("calltrail-ring", MFD_CLOEXEC);
	return start(xstrdup("a file in memory"), *fd < 0 ? -1 : fcntl(*fd, F_DUPFD_CLOEXEC, 0),
		     out);
}

struct error *store_writer_create_remote(const char *host, const char *port, const char *name,
					 struct store_writer **out)
{
	auto_free char *path = xstrdup(name);
	int fd = -1;

	return transfer_connect(host, port ?: TRANSFER_DEFAULT_PORT, basename(path), &fd)
		       ?: start(xstrdup(host), fd, out);
}

struct error *store_writer_create_void(struct store_writer **out)
{
	return start(xstrdup("/dev/null"), open("/dev/null", O_WRONLY | O_CLOEXEC), out);
}

struct error *store_writer_close(struct store_writer *writer)
{
	struct store_span entries = { writer->catalog.items, writer->catalog.count };

	/* Even on a full disk the closing facts may fit where the failed chunk did not. */
	if (entries.size && entries.size <= STORE_MAX_PART_SIZE)
		write_chunk(writer, STORE_CATALOG, &entries, 1);
	if (!writer->failure)
		write_chunk(writer, STORE_END, NULL, 0);
	return release(writer);
}

int store_writer_duplicate(const struct store_writer *writer)
{
	return writer->is_remote ? -1 : fcntl(writer->fd, F_DUPFD_CLOEXEC, 0);
}
