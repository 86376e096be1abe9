#include "trace/uftrace/files.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "utils/clock.h"
#include "utils/memory.h"

#define RELEASED_AT_ONCE (4 << 20)

/* Limits on reading one file repeatedly, by which a small directory could take much memory. */
#define FREE_READINGS 4
#define MOST_REPEATED (16 << 20)

void folder_note_cut(struct folder *folder, const char *name)
{
	folder->cut_file = folder->cut_file ?: xstrdup(name);
}

void folder_free(struct folder *folder)
{
	error_free(folder->failure);
	free(folder->cut_file);
	map_free(&folder->readings);
}

static struct error *map_path(const char *path, struct mapped_file *out)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;

	if (fd < 0 && (errno == ENOENT || errno == ENAMETOOLONG))
		return NULL;
	if (fd < 0 || fstat(fd, &status) != 0)
		return error_errno("cannot open %s", path);
	if (!S_ISREG(status.st_mode))
		return error_new("%s is not a regular file", path);
	if (!status.st_size)
		return NULL;

	void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (data == MAP_FAILED)
		return error_errno("cannot read %s", path);
	*out = (struct mapped_file){ .data = data, .size = (size_t)status.st_size };
	return NULL;
}

struct mapped_file file_map(struct folder *folder, const char *name)
{
	auto_free char *path = xasprintf("%s/%s", folder->path, name);
	struct mapped_file file = {};

	folder->failure = folder->failure ?: map_path(path, &file);
	return file;
}

void file_unmap(struct mapped_file *file)
{
	if (file->data)
		munmap(file->data, file->size);
	*file = (struct mapped_file){};
}

void file_release(struct mapped_file *file, const void *at)
{
	char *start = (char *)file->data + file->released;

	if ((const char *)at - start < RELEASED_AT_ONCE)
		return;
	madvise(start, RELEASED_AT_ONCE, MADV_DONTNEED);
	file->released += RELEASED_AT_ONCE;
}

static bool may_read(struct folder *folder, const char *name, size_t size)
{
	if (++*map_insert(&folder->readings, hash_bytes(name, strlen(name))) > FREE_READINGS)
		folder->repeated_size += size;
	if (folder->repeated_size > MOST_REPEATED)
		folder->failure = error_new(
			"%s is damaged: too many of its programs or modules claim %s as their own",
			folder->path, name);
	return !folder->failure;
}

char *file_text(struct folder *folder, const char *name, size_t offset)
{
	auto_cleanup(file_unmap) struct mapped_file file = file_map(folder, name);

	if (file.size <= offset || !may_read(folder, name, file.size))
		return NULL;

	char *text = xstrndup((char *)file.data + offset, file.size - offset);

	if (strlen(text) < file.size - offset)
		folder->failure = error_new("%s/%s is damaged at byte %zu: a text cannot hold NUL",
					    folder->path, name, offset + strlen(text));
	return text;
}

char *file_lines(struct folder *folder, const char *name, size_t offset)
{
	char *text = file_text(folder, name, offset);

	if (!text)
		return NULL;

	char *newline = strrchr(text, '\n'), *rest = newline ? newline + 1 : text;

	if (*rest)
		folder_note_cut(folder, name);
	*rest = '\0';
	return text;
}

char *next_line(char **rest)
{
	char *line = *rest && **rest ? strsep(rest, "\n") : NULL;

	if (line && *line && line[strlen(line) - 1] == '\r')
		line[strlen(line) - 1] = '\0';
	return line;
}

uint64_t read_timestamp(const char **text)
{
	char *at;
	uint64_t seconds = strtoull(*text, &at, 10);
	uint64_t ns = MIN(seconds, INT64_MAX / NS_PER_SECOND - 1) * NS_PER_SECOND;

	at += *at == '.';
	for (uint64_t weight = NS_PER_SECOND / 10; isdigit((unsigned char)*at); weight /= 10)
		ns += weight * (uint64_t)(*at++ - '0');
	*text = at;
	return ns;
}
