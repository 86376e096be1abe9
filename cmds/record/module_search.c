#include "cmds/record/module_search.h"

#include <fcntl.h>
#include <inttypes.h>

#include "utils/text.h"

#define DELETED " (deleted)"

struct mapping {
	uint64_t start, end;
	char *path;
	bool is_deleted;
};

static void read_maps(struct module_search *search)
{
	auto_free char *path = xasprintf("/proc/%d/maps", search->pid);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	char buffer[16384];

	for (ssize_t size; fd >= 0 && (size = read(fd, buffer, sizeof(buffer))) > 0;)
		bytes_add(&search->maps, buffer, (size_t)size);
	search->has_maps = true;
}

/* The kernel escapes newlines, and nothing else. */
static void take_path(struct mapping *mapping, const char *text, size_t length)
{
	size_t mark = strlen(DELETED);

	mapping->is_deleted = length > mark && !memcmp(text + length - mark, DELETED, mark);
	mapping->path = xstrndup(text, length - (mapping->is_deleted ? mark : 0));
	for (char *at = mapping->path; (at = strstr(at, "\\012"));) {
		*at++ = '\n';
		memmove(at, at + 3, strlen(at + 3) + 1);
	}
}

static bool find_mapping(struct module_search *search, uint64_t address, struct mapping *out)
{
	if (!search->has_maps)
		read_maps(search);
	for (char *line = text_string(&search->maps), *end; *line; line = end + (*end != '\0')) {
		char *at;

		end = strchrnul(line, '\n');
		out->start = strtoull(line, &at, 16);
		out->end = *at == '-' ? strtoull(at + 1, &at, 16) : 0;
		if (address < out->start || address >= out->end)
			continue;
		at += strcspn(at, "/\n");
		if (at < end)
			take_path(out, at, (size_t)(end - at));
		return at < end;
	}
	return false;
}

/* Debug files are looked for beside the path, so the plain one is better where it is the same. */
static char *reach(pid_t pid, const char *path)
{
	char *theirs = xasprintf("/proc/%d/%s/%s", pid, *path == '/' ? "root" : "cwd", path);
	struct stat there, here;

	if (!stat(theirs, &there) &&
	    (stat(path, &here) || here.st_dev != there.st_dev || here.st_ino != there.st_ino))
		return theirs;
	free(theirs);
	return xstrdup(path);
}

static char *reach_deleted(pid_t pid, const struct mapping *mapping, const char *name,
			   bool is_executable)
{
	static const char own[] = "/proc/self/";

	if (is_executable)
		return xasprintf("/proc/%d/exe", pid);
	if (text_starts_with(name, own))
		return xasprintf("/proc/%d/%s", pid, name + strlen(own));
	if (text_starts_with(name, "/proc/"))
		return xstrdup(name);
	return xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
			 mapping->end);
}

struct error *module_search_open(struct module_search *search, struct module_files *files,
				 uint64_t inside, const char *name, bool is_executable,
				 struct module_file **out)
{
	struct mapping mapping = {};

	*out = NULL;
	if (!is_executable && text_starts_with(name, "linux-vdso"))
		return NULL;

	bool is_mapped = find_mapping(search, inside, &mapping);
	auto_free char *path = is_mapped ? mapping.path : xstrdup(name);
	auto_free char *way = mapping.is_deleted
				      ? reach_deleted(search->pid, &mapping, name, is_executable)
				      : reach(search->pid, path);
	struct error *err = module_files_open(files, way, path, is_executable, out);

	if (err)
		*out = NULL;
	return err;
}

void module_search_free(struct module_search *search)
{
	vec_free(&search->maps);
}
