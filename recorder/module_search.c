#include "recorder/module_search.h"

#include <inttypes.h>

#include "utils/file.h"
#include "utils/text.h"

struct mapping {
	uint64_t start, end;
	char *path;
	bool is_deleted;
};

/* The kernel escapes newlines, and nothing else. */
static void take_path(struct mapping *mapping, const char *text, size_t length)
{
	size_t mark = strlen(MAPPED_DELETED);

	mapping->is_deleted = length > mark && !memcmp(text + length - mark, MAPPED_DELETED, mark);
	mapping->path = xstrndup(text, length - (mapping->is_deleted ? mark : 0));
	for (char *at = mapping->path; (at = strstr(at, "\\012"));) {
		*at++ = '\n';
		memmove(at, at + 3, strlen(at + 3) + 1);
	}
}

static bool find_mapping(struct module_search *search, uint64_t address, struct mapping *out)
{
	if (!search->has_maps)
		error_free(process_maps_read(search->pid, &search->maps));
	search->has_maps = true;

	const struct mapped_range *range = process_maps_find(&search->maps, address);

	if (!range || *range->path != '/')
		return false;
	out->start = range->start;
	out->end = range->end;
	take_path(out, range->path, strlen(range->path));
	return true;
}

/* Debug files are looked for beside the path, so the plain one is better where it is the same. */
static char *reach(pid_t pid, const char *path)
{
	char *theirs = xasprintf("/proc/%d/%s/%s", pid, *path == '/' ? "root" : "cwd", path);
	struct stat there;

	if (!stat(theirs, &there) && !file_is_at(&there, path))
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

	/* In glibc 2.17 the vDSO has no name. */
	if (!is_executable && (!*name || text_starts_with(name, "linux-vdso")))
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
	process_maps_free(&search->maps);
}
