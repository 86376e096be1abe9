/*
 * spool: writes many files of one new directory in bounded memory, with one descriptor at a time.
 * The first failure is kept, and later writes are dropped.
 */
#pragma once

#include "utils/bytes.h"
#include "utils/map.h"

struct spool_file {
	char *name;
	struct bytes waiting;
};

struct spool {
	const char *directory;
	VEC(struct spool_file) files;
	struct map by_name; /* by a hash, from 1 */
	size_t waiting_size;
	struct error *failure;
};

/* The directory must be empty or absent. */
struct error *spool_open(struct spool *spool, const char *directory);
struct error *spool_close(struct spool *spool);

/* The number of a file, which exists from then on. */
size_t spool_file(struct spool *spool, const char *format, ...) PRINTF_LIKE(2, 3);

/* Moves the bytes to the end of a file. */
void spool_add(struct spool *spool, size_t file, struct bytes *bytes);
