#include "binary/process/process.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>

#include "utils/file.h"
#include "utils/sort.h"

/* Older headers lack it. Every CPU has the same number. */
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
#endif

bool process_list_descriptors(pid_t pid, struct ids *out)
{
	auto_free char *path = xasprintf("/proc/%d/fd", pid);

	return file_list_numbers(path, out);
}

void process_list_threads(pid_t pid, struct ids *out)
{
	auto_free char *path = xasprintf("/proc/%d/task", pid);

	file_list_numbers(path, out);
}

char *process_status(pid_t tid, const char *key)
{
	auto_free char *path = xasprintf("/proc/%d/status", tid);
	auto_free char *text = file_read_text(AT_FDCWD, path);
	size_t length = strlen(key);

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (!strncmp(line, key, length) && line[length] == ':')
			return xstrdup(line + length + 1 + (line[length + 1] == '\t'));
	return NULL;
}

long process_status_number(pid_t tid, const char *key)
{
	auto_free char *value = process_status(tid, key);

	return value ? strtol(strrchr(value, '\t') ?: value, NULL, 10) : 0;
}

char process_state(pid_t tid)
{
	auto_free char *state = process_status(tid, "State");

	return *(state ?: "X");
}

uint64_t process_auxiliary_value(pid_t tid, uint64_t type)
{
	auto_free char *path = xasprintf("/proc/%d/auxv", tid);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	uint64_t entry[2];

	while (fd >= 0 && read(fd, entry, sizeof(entry)) == sizeof(entry))
		if (entry[0] == type)
			return entry[1];
	return 0;
}

/* Not every kernel has /proc/PID/task/TID/children. */
void process_list_descendants(pid_t pid, struct ids *out)
{
	auto_vec struct ids all = {}, parents = {};

	file_list_numbers("/proc", &all);
	vec_for_each(each, &all)
		vec_push(&parents, (int)process_status_number(*each, "PPid"));
	for (size_t next = out->count;; pid = out->items[next++]) {
		for (size_t i = 0; i < parents.count; i++)
			if (parents.items[i] == pid) {
				vec_push(out, all.items[i]);
				parents.items[i] = -1;
			}
		if (next == out->count)
			return;
	}
}

/* "start-end rwxp offset device inode path". A dlopen() waits for this, and sscanf() is slow. */
static bool parse_range(char *line, struct mapped_range *out)
{
	out->start = strtoull(line, &line, 16);
	if (*line != '-')
		return false;
	out->end = strtoull(line + 1, &line, 16);
	if (strnlen(line, sizeof(" rwxp")) < sizeof(" rwxp"))
		return false;
	out->is_executable = line[3] == 'x';
	out->is_shared = line[4] == 's';
	out->offset = strtoull(line + sizeof(" rwxp"), &line, 16);
	line += strspn(line, " ");
	out->inode = strtoull(line + strcspn(line, " "), &line, 10);
	out->path = line + strspn(line, " ");
	return true;
}

struct error *process_maps_read(pid_t pid, struct process_maps *out)
{
	auto_free char *path = xasprintf("/proc/%d/maps", pid);

	*out = (struct process_maps){ .text = file_read_text(AT_FDCWD, path) };
	if (!out->text)
		return errno == ENOENT ? error_new("there is no process %d", pid)
				       : error_errno("cannot read %s", path);
	for (char *rest = out->text, *line; (line = strsep(&rest, "\n"));) {
		struct mapped_range range;

		if (parse_range(line, &range))
			vec_push(&out->ranges, range);
	}
	return NULL;
}

const struct mapped_range *process_maps_find(const struct process_maps *maps, uint64_t address)
{
	const struct mapped_range *ranges = maps->ranges.items;
	size_t count = sort_count_up_to(ranges, maps->ranges.count, sizeof(*ranges), address);

	return count && address < ranges[count - 1].end ? &ranges[count - 1] : NULL;
}

void process_maps_free(struct process_maps *maps)
{
	vec_free(&maps->ranges);
	free(take_pointer(maps->text));
}

int process_take_descriptor(pid_t pid, int fd)
{
	auto_close int handle = (int)syscall(SYS_pidfd_open, pid, 0);

	return handle < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, handle, fd, 0);
}

int process_open_memory(pid_t pid)
{
	auto_free char *path = xasprintf("/proc/%d/mem", pid);

	return open(path, O_RDWR | O_CLOEXEC);
}

static bool is_whole(ssize_t done, size_t size)
{
	if (done >= 0 && (size_t)done < size)
		errno = EIO;
	return (size_t)done == size;
}

bool process_read(int memory, uint64_t address, void *out, size_t size)
{
	return is_whole(pread(memory, out, size, (off_t)address), size);
}

bool process_write(int memory, uint64_t address, const void *data, size_t size)
{
	return is_whole(pwrite(memory, data, size, (off_t)address), size);
}
