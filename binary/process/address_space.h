/*
 * address_space: what is mapped where in one process, and so the name of any address in it.
 *
 * Spaces share their files through a `code_files`, which must outlive them. A file is opened when
 * it is mapped, while the process can still lead to it. Not safe in threads.
 */
#pragma once

#include "binary/elf/code_file.h"

struct code_files;
struct address_space;

/* `directory` is as for symbols_load(). */
struct code_files *code_files_new(const char *directory);
void code_files_free(struct code_files *files);

/* What the kernel adds to the path of a file that has gone. */
#define MAPPED_DELETED " (deleted)"

#define MAPPED_VDSO "[vdso]"

/* A line of /proc/PID/maps. A path that does not begin with one slash is no file's. */
struct mapped_range {
	uint64_t start, end, offset, inode;
	const char *path;
	bool is_executable;
	bool is_shared;
};

struct address_space *address_space_new(struct code_files *files, uint32_t pid);
struct address_space *address_space_fork(const struct address_space *parent, uint32_t pid);
void address_space_free(struct address_space *space);

/* Replaces whatever the range covers, and nothing else. */
void address_space_map(struct address_space *space, const struct mapped_range *range);

/* Maps all that the running process has. */
struct error *address_space_read(struct address_space *space);

/* The file whose image covers `address`, or NULL. */
struct code_file *address_space_file(const struct address_space *space, uint64_t address,
				     uint64_t *bias);

struct named_code address_space_find(struct address_space *space, uint64_t address);
