#include "views/export/uftrace/file_set.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define MOST_WAITING (8 << 20)

static bool is_empty_directory(const char *path)
{
	DIR *directory = opendir(path);
	size_t count = 0;

	if (!directory)
		return false;
	for (struct dirent *entry; (entry = readdir(directory));)
		count += strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
	closedir(directory);
	return !count;
}

struct error *file_set_open(struct file_set *set, const char *directory)
{
	*set = (struct file_set){ .directory = directory };
	if (mkdir(directory, 0700) == 0)
		return NULL;
	if (errno != EEXIST)
		return error_errno("cannot create %s", directory);
	if (!is_empty_directory(directory))
		return error_new("%s exists: remove it, or name another directory", directory);
	return NULL;
}

static struct error *append(const char *directory, const struct pending_file *file)
{
	auto_free char *path = xasprintf("%s/%s", directory, file->name);
	auto_close int fd =
		open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_errno("cannot create %s", path);
	for (size_t done = 0; done < file->waiting.count;) {
		ssize_t written = write(fd, file->waiting.items + done, file->waiting.count - done);

		if (written < 0 && errno != EINTR)
			return error_errno("cannot write %s", path);
		done += (size_t)MAX(written, 0);
	}
	return NULL;
}

static void flush(struct file_set *set, bool also_empty_files)
{
	vec_for_each(file, &set->files) {
		if (!set->failure && (file->waiting.count || also_empty_files))
			set->failure = append(set->directory, file);
		vec_free(&file->waiting);
	}
	set->waiting_size = 0;
}

struct error *file_set_close(struct file_set *set)
{
	flush(set, true);
	vec_for_each(file, &set->files)
		free(file->name);
	vec_free(&set->files);
	map_free(&set->by_name);
	return set->failure;
}

size_t file_set_find(struct file_set *set, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	auto_free char *name = xvasprintf(format, args);
	uint64_t *number = map_insert(&set->by_name, hash_bytes(name, strlen(name)));

	va_end(args);
	if (!*number) {
		vec_push(&set->files, { take_pointer(name), .waiting = {} });
		*number = set->files.count;
	}
	return *number - 1;
}

void file_set_add(struct file_set *set, size_t file, struct bytes *bytes)
{
	bytes_add(&set->files.items[file].waiting, bytes->items, bytes->count);
	set->waiting_size += bytes->count;
	bytes->count = 0;
	if (set->waiting_size >= MOST_WAITING)
		flush(set, false);
}
