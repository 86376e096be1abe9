/* files: reads the files of uftrace's data directory. One that is absent or not regular is empty.
 */
#pragma once

#include "utils/cursor.h"

struct mapped_file {
	void *data;
	size_t size;
	size_t released; /* bytes at the start that no longer take memory */
};

struct mapped_file file_map(const char *directory, const char *name);
void file_unmap(struct mapped_file *file);

/* The bytes before `at` will not be read again. */
void file_release(struct mapped_file *file, const void *at);

/* A new string of what follows the first `offset` bytes, or NULL if nothing does. */
char *file_text(const char *directory, const char *name, size_t offset);

/* Cuts the next line off `*rest`, in place and without its ending. NULL after the last. */
char *next_line(char **rest);

/* SECONDS.FRACTION as ns. Moves `*text` past it. */
uint64_t read_timestamp(const char **text);
