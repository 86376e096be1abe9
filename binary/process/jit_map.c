#include "binary/process/jit_map.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "binary/elf/ranges.h"
#include "binary/process/process.h"
#include "utils/file.h"
#include "utils/text.h"

#define READ_SIZE (64 << 10)

struct jit_map {
	char *paths[2]; /* as the process sees it, and, for when it has ended, as we do */
	uid_t owner;
	int fd;
	struct ranges ranges; /* a value is an offset in `names` */
	struct bytes names, unfinished;
};

struct jit_map *jit_map_new(uint32_t pid)
{
	struct jit_map *map = xcalloc(1, sizeof(*map));
	uint32_t own_pid = (uint32_t)process_status_number((pid_t)pid, "NSpid");

	map->paths[0] = xasprintf("/proc/%u/root/tmp/perf-%u.map", pid, own_pid ?: pid);
	map->paths[1] = xasprintf("/tmp/perf-%u.map", pid);
	map->owner = process_state((pid_t)pid) == 'X'
			     ? geteuid()
			     : (uid_t)process_status_number((pid_t)pid, "Uid");
	map->fd = -1;
	return map;
}

void jit_map_free(struct jit_map *map)
{
	if (!map)
		return;
	cleanup_close(&map->fd);
	free(map->paths[0]);
	free(map->paths[1]);
	vec_free(&map->ranges);
	vec_free(&map->names);
	vec_free(&map->unfinished);
	free(map);
}

/* Anyone can write to /tmp, so the file must be the process's own. */
static int open_own(const char *path, uid_t owner)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	struct stat status;

	if (fd >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode) &&
	    (status.st_uid == owner || status.st_uid == 0))
		return fd;
	cleanup_close(&fd);
	return -1;
}

/* "START SIZE name", in hex. */
static void add_line(struct jit_map *map, char *line)
{
	char *size_text, *name;
	uint64_t start = strtoull(line, &size_text, 16);
	uint64_t size = strtoull(size_text, &name, 16);

	name += strspn(name, " \t");
	name[strcspn(name, "\r")] = '\0';
	if (!*name)
		return;
	ranges_put(&map->ranges, (struct range){ start, start + size, start, map->names.count });
	bytes_add_string(&map->names, name);
}

static void read_new_lines(struct jit_map *map)
{
	struct bytes *text = &map->unfinished;

	for (size_t i = 0; map->fd < 0 && i < ARRAY_SIZE(map->paths); i++)
		map->fd = open_own(map->paths[i], map->owner);
	while (map->fd >= 0 && file_read_more(map->fd, text, READ_SIZE) > 0) {
		char *line = (char *)text->items, *end = line + text->count, *newline;

		for (; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
			*newline = '\0';
			add_line(map, line);
		}
		text->count = MIN((size_t)(end - line), READ_SIZE);
		memmove(text->items, line, text->count);
	}
}

struct named_code jit_map_find(struct jit_map *map, uint64_t address)
{
	read_new_lines(map);

	const struct range *range = ranges_find(&map->ranges, address);

	if (!range)
		return (struct named_code){};
	return (struct named_code){ MODULE_JIT, (const char *)map->names.items + range->value,
				    range->origin, .size = range->end - range->origin };
}
