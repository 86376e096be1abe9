#include "trace/uftrace/files.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "utils/clock.h"
#include "utils/memory.h"

#define RELEASED_AT_ONCE (4 << 20)

struct mapped_file file_map(const char *directory, const char *name)
{
	auto_free char *path = xasprintf("%s/%s", directory, name);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return (struct mapped_file){};

	void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (data == MAP_FAILED)
		return (struct mapped_file){};
	return (struct mapped_file){ .data = data, .size = (size_t)status.st_size };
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

char *file_text(const char *directory, const char *name, size_t offset)
{
	auto_cleanup(file_unmap) struct mapped_file file = file_map(directory, name);

	return file.size > offset ? xstrndup((char *)file.data + offset, file.size - offset) : NULL;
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
