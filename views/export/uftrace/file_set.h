/*
 * file_set: writes many files of one new directory, for the export to uftrace.
 *
 * It uses bounded memory and one descriptor at a time. After a failure it drops all writes, and
 * file_set_close() returns that failure.
 */
#pragma once

#include "utils/bytes.h"
#include "utils/map.h"

struct pending_file {
	char *name;
	struct bytes waiting;
};

struct file_set {
	const char *directory;
	VEC(struct pending_file) files;
	struct map by_name; /* by a hash, from 1 */
	size_t waiting_size;
	struct error *failure;
};

/* The directory must be empty or absent. */
struct error *file_set_open(struct file_set *set, const char *directory);
struct error *file_set_close(struct file_set *set);

/* The number of a file, which exists from then on. */
size_t file_set_find(struct file_set *set, const char *format, ...) PRINTF_LIKE(2, 3);

/* Moves the bytes to the end of a file. */
void file_set_add(struct file_set *set, size_t file, struct bytes *bytes);
