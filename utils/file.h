/* file: reads and writes small files, such as those of /proc, and tells files apart. */
#pragma once

#include <sys/stat.h>

#include "utils/bytes.h"

/* Appends what one read() of up to `size` bytes gives, and returns what that returned. */
ssize_t file_read_more(int fd, struct bytes *out, size_t size);

/* A new string, or NULL with errno set. `directory` is as for openat(). */
char *file_read_text(int directory, const char *path);

/* In one write, to a file that exists. `flags` are for open(). False with errno set. */
bool file_write_text(int directory, const char *path, int flags, const char *text);

/* By device and inode. A path that leads nowhere is no file. */
bool file_is_same(const struct stat *a, const struct stat *b);
bool file_is_at(const struct stat *file, const char *path);

/* Closes every other descriptor of this process. */
void file_close_all_but(int one, int other);

/* A new string: `stem`, or else the first of STEM.2, STEM.3 and so on that does not exist. */
char *file_free_name(const char *stem) NEVER_NULL;

/* Of threads, processes or descriptors. */
struct ids {
	int *items;
	size_t count, capacity;
};

/* Appends the names in a directory of /proc. False if it cannot be read. */
bool file_list_numbers(const char *directory, struct ids *out);
