/*
 * store_writer: appends the chunks of a recording (trace/format/store_format.h).
 *
 * The first failed write is kept: the file is cut back to its last whole chunk, later calls are
 * dropped, and store_writer_close() returns the error and leaves the recording without an end.
 *
 * Several threads may add calls and encoded entries at once. Each packs its own chunk, and a lock
 * is held only to append it. The listener is called under that lock.
 */
#pragma once

#include "trace/format/store_fields.h"
#include "trace/format/store_format.h"

struct store_writer;

/* Creates the file, for its owner only, in a directory that exists. It stays locked. */
struct error *store_writer_create(const char *directory, struct store_writer **out);

/* The same in a temporary file without a name. `fd` reads it, and is the caller's to close. */
struct error *store_writer_create_unnamed(struct store_writer **out, int *fd);

/* One that sends the file to `recv`, under the last part of `name`. `port` may be NULL. */
struct error *store_writer_create_remote(const char *host, const char *port, const char *name,
					 struct store_writer **out);

/* One that keeps nothing. */
struct error *store_writer_create_void(struct store_writer **out);

/* The same, always in memory. */
struct error *store_writer_create_in_memory(struct store_writer **out, int *fd);

/*
 * The file will be no larger. Once it is nearly full, it takes no more calls, and
 * keeps the rest of its room for the entries that end a recording.
 */
void store_writer_limit(struct store_writer *writer, uint64_t size);
bool store_writer_is_full(const struct store_writer *writer);

struct chunk;

/* Hears of what is added from now on. With `take_chunk`, each chunk lists its whole stack. */
struct store_listener {
	void *context;
	void (*take_entry)(void *context, enum store_entry_type type, struct cursor entry);
	void (*take_chunk)(void *context, const struct chunk *chunk);
};

void store_writer_listen(struct store_writer *writer, struct store_listener listener);
bool store_writer_wants_whole_stacks(const struct store_writer *writer);

/* Ends the recording and frees the writer. Tasks must have been closed. */
struct error *store_writer_close(struct store_writer *writer);

/* The first failure so far, still the writer's, or NULL. */
const struct error *store_writer_failure(const struct store_writer *writer);

/* Adds a catalog entry, which reaches the file before any later chunk of calls. */
#define store_writer_entry(writer, type, ...)                                                      \
	store_writer_add_entry(writer, type, FIELD_LIST(__VA_ARGS__))

void store_writer_add_entry(struct store_writer *writer, enum store_entry_type type,
			    const struct store_field *fields, size_t count);
void store_writer_flush_catalog(struct store_writer *writer);

struct store_span {
	const void *data;
	size_t size;
};

void store_writer_add_calls(struct store_writer *writer, const struct store_calls_index *index,
			    const struct store_span columns[STORE_COLUMN_COUNT]);

/* The same for a chunk whose columns after the stack are packed already. Not in threads. */
void store_writer_copy_calls(struct store_writer *writer, const struct store_calls_index *index,
			     struct store_span stack, struct cursor other_parts);

/* An entry whose fields are encoded already. */
void store_writer_add_encoded(struct store_writer *writer, enum store_entry_type type,
			      struct cursor fields);

/* Adds all of another recording, which has been closed, to one that is empty. */
void store_writer_add_file(struct store_writer *writer, int fd);

/* Another descriptor of its file, or -1 if it writes to none. */
int store_writer_duplicate(const struct store_writer *writer);
