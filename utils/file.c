#include "utils/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

#include "utils/text.h"

ssize_t file_read_more(int fd, struct bytes *out, size_t size)
{
	ssize_t got;

	vec_reserve(out, out->count + size);
	do
		got = read(fd, out->items + out->count, size);
	while (got < 0 && errno == EINTR);
	out->count += (size_t)MAX(got, 0);
	return got;
}

char *file_read_text(int directory, const char *path)
{
	auto_close int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
	struct bytes text = {};
	ssize_t got;

	if (fd < 0)
		return NULL;
	do
		got = file_read_more(fd, &text, MAX(text.count, 4096));
	while (got > 0);
	if (got == 0)
		return text_string(&text);
	vec_free(&text);
	return NULL;
}

bool file_write_text(int directory, const char *path, int flags, const char *text)
{
	auto_close int fd = openat(directory, path, O_WRONLY | O_CLOEXEC | flags);

	return fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text);
}

bool file_is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool file_is_at(const struct stat *file, const char *path)
{
	struct stat named;

	return !stat(path, &named) && file_is_same(file, &named);
}

bool file_list_numbers(const char *directory, struct ids *out)
{
	DIR *entries = opendir(directory);

	if (!entries)
		return false;
	for (const struct dirent *entry; (entry = readdir(entries));)
		if (entry->d_name[0] != '.')
			vec_push(out, (int)strtol(entry->d_name, NULL, 10));
	closedir(entries);
	return true;
}

void file_close_all_but(int one, int other)
{
	auto_vec struct ids open_ones = {};

	file_list_numbers("/proc/self/fd", &open_ones);
	vec_for_each(fd, &open_ones)
		if (*fd != one && *fd != other)
			close(*fd);
}

char *file_free_name(const char *stem)
{
	struct stat status;
	char *name = xstrdup(stem);

	for (unsigned number = 2; !lstat(name, &status); number++) {
		free(name);
		name = xasprintf("%s.%u", stem, number);
	}
	return name;
}
