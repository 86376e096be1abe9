#include "trace/format/store_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <zlib.h>

#include "trace/format/packer.h"

#include "trace/catalog.h"
#include "trace/net/transfer.h"

#define CATALOG_CHUNK_SIZE (256 << 10)

/* Of a limited file, one part in this many is kept for its closing entries. */
#define CLOSING_SHARE 16

struct store_writer {
	int fd;
	char *path;
	off_t size;
	struct error *failure;
	struct bytes catalog, fields, chunk;
	struct packer *packer;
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

static void add_part(struct store_writer *writer, struct store_span span, enum part_kind kind)
{
	struct bytes *chunk = &writer->chunk;
	struct store_part part = { (uint32_t)span.size, (uint32_t)span.size };

	vec_reserve(chunk, chunk->count + sizeof(part) + packer_bound(span.size));

	uint8_t *data = chunk->items + chunk->count + sizeof(part);
	size_t packed = packer_pack(writer->packer, kind, span.data, span.size, data);

	if (packed < span.size)
		part.stored_size = (uint32_t)packed;
	else if (span.data)
		memcpy(data, span.data, span.size);
	bytes_add(chunk, &part, sizeof(part));
	chunk->count += part.stored_size;
}

static bool has_room(struct store_writer *writer, enum store_chunk_type type)
{
	uint64_t size = (uint64_t)writer->size + writer->chunk.count + sizeof(struct store_chunk);

	if (!writer->limit || type == STORE_END)
		return true;
	writer->is_full |= size > writer->limit - writer->limit / CLOSING_SHARE;
	if (type == STORE_CALLS)
		return !writer->is_full;
	writer->takes_no_entries |= size > writer->limit;
	return !writer->takes_no_entries;
}

static bool write_chunk(struct store_writer *writer, enum store_chunk_type type,
			struct store_span index, const struct store_span *parts, size_t part_count)
{
	static const enum part_kind kinds[STORE_COLUMN_COUNT] = {
		[STORE_COLUMN_TOKENS] = PART_TOKENS,
		[STORE_COLUMN_TIMES] = PART_TIMES,
	};
	struct bytes *chunk = &writer->chunk;
	struct store_chunk header = {
		.magic = STORE_CHUNK_MAGIC,
		.type = type,
		.index_size = (uint16_t)index.size,
	};
	size_t body_start = sizeof(header) + index.size;

	chunk->count = 0;
	bytes_add(chunk, &header, sizeof(header));
	bytes_add(chunk, index.data, index.size);
	for (size_t i = 0; i < part_count; i++)
		add_part(writer, parts[i], kinds[i]);

	header.body_size = (uint32_t)(chunk->count - body_start);
	header.body_checksum = (uint32_t)crc32(0, chunk->items + body_start, header.body_size);

	uLong checksum = crc32(0, (Bytef *)&header, offsetof(struct store_chunk, index_checksum));

	header.index_checksum =
		(uint32_t)crc32(checksum, chunk->items + sizeof(header), header.index_size);
	memcpy(chunk->items, &header, sizeof(header));
	if (!has_room(writer, type))
		return true;
	if (!append(writer, chunk->items, chunk->count))
		return false;
	if (type == STORE_CALLS && writer->listener.take_chunk)
		writer->listener.take_chunk(
			writer->listener.context,
			&(struct chunk){ *(const struct store_calls_index *)index.data,
					 (uint64_t)writer->size - header.body_size,
					 header.body_size, header.body_checksum });
	return true;
}

void store_writer_flush_catalog(struct store_writer *writer)
{
	struct store_span entries = { writer->catalog.items, writer->catalog.count };

	/* After a failure entries stay here, since later ones may refer to them. */
	if (entries.size && !writer->failure &&
	    write_chunk(writer, STORE_CATALOG, (struct store_span){}, &entries, 1))
		writer->catalog.count = 0;
}

void store_writer_add_encoded(struct store_writer *writer, enum store_entry_type type,
			      struct store_span fields)
{
	size_t start = writer->catalog.count;

	/* Frames that are left open must not count the time in which calls were dropped. */
	if (writer->is_full && (type == STORE_TASK_END || type == STORE_TASK))
		return;
	bytes_add_varint(&writer->catalog, type);
	bytes_add_blob(&writer->catalog, fields.data, fields.size);
	if (writer->listener.take_entry)
		writer->listener.take_entry(
			writer->listener.context, type,
			cursor_over(writer->catalog.items + start, writer->catalog.count - start));
	if (writer->catalog.count >= CATALOG_CHUNK_SIZE)
		store_writer_flush_catalog(writer);
}

void store_writer_add_entry(struct store_writer *writer, enum store_entry_type type,
			    const struct store_field *fields, size_t count)
{
	writer->fields.count = 0;
	for (size_t i = 0; i < count; i++) {
		if (fields[i].is_text)
			bytes_add_string(&writer->fields, fields[i].text);
		else
			bytes_add_varint(&writer->fields, fields[i].number);
	}
	store_writer_add_encoded(writer, type,
				 (struct store_span){ writer->fields.items, writer->fields.count });
}

void store_writer_add_file(struct store_writer *writer, int fd)
{
	struct stat status;
	off_t at = sizeof(struct store_header);
	off_t end = fstat(fd, &status) ? 0 : status.st_size - (off_t)sizeof(struct store_chunk);

	vec_reserve(&writer->chunk, CATALOG_CHUNK_SIZE);
	while (at < end) {
		ssize_t size = pread(fd, writer->chunk.items,
				     (size_t)MIN(end - at, CATALOG_CHUNK_SIZE), at);

		if (size <= 0 || !append(writer, writer->chunk.items, (size_t)size))
			break;
		at += size;
	}
	if (at != end && !writer->failure)
		writer->failure = error_errno("cannot copy a recording to %s", writer->path);
}

void store_writer_add_calls(struct store_writer *writer, const struct store_calls_index *index,
			    const struct store_span columns[STORE_COLUMN_COUNT])
{
	store_writer_flush_catalog(writer);
	if (!writer->failure)
		write_chunk(writer, STORE_CALLS, (struct store_span){ index, sizeof(*index) },
			    columns, STORE_COLUMN_COUNT);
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
	packer_free(writer->packer);
	vec_free(&writer->catalog);
	vec_free(&writer->fields);
	vec_free(&writer->chunk);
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
	writer->packer = packer_new();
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
		write_chunk(writer, STORE_CATALOG, (struct store_span){}, &entries, 1);
	if (!writer->failure)
		write_chunk(writer, STORE_END, (struct store_span){}, NULL, 0);
	return release(writer);
}

int store_writer_duplicate(const struct store_writer *writer)
{
	return writer->is_remote ? -1 : fcntl(writer->fd, F_DUPFD_CLOEXEC, 0);
}
