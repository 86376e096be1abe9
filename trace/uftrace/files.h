/*
 * files: reads the files of uftrace's data directory, for the importer and the raw dump.
 *
 * A file that is absent or unreadable reads as empty. The folder keeps the first read error and the
 * name of the first truncated file, so callers check once, at the end.
 */
#pragma once

#include "utils/cursor.h"
#include "utils/error.h"
#include "utils/map.h"

/* Zero is ready, but for the path. */
struct folder {
	const char *path;
	struct error *failure; /* the first */
	char *cut_file;        /* the name of the first that ends too soon */
	struct map readings;   /* of each text, by a hash of its name */
	uint64_t repeated_size;
};

void folder_note_cut(struct folder *folder, const char *name);
void folder_free(struct folder *folder);

struct mapped_file {
	void *data;
	size_t size;
	size_t released; /* bytes at the start that no longer take memory */
};

struct mapped_file file_map(struct folder *folder, const char *name);
void file_unmap(struct mapped_file *file);

/* The bytes before `at` will not be read again. */
void file_release(struct mapped_file *file, const void *at);

/* A new string of what follows the first `offset` bytes, or NULL if nothing does. */
char *file_text(struct folder *folder, const char *name, size_t offset);

/* The same for a file that uftrace writes in lines. One that is cut loses its last, half line. */
char *file_lines(struct folder *folder, const char *name, size_t offset);

/* Cuts the next line off `*rest`, in place and without its ending. NULL after the last. */
char *next_line(char **rest);

/* SECONDS.FRACTION as ns. Moves `*text` past it. */
uint64_t read_timestamp(const char **text);
