#include "patch/scan/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <zlib.h>

#include "utils/map.h"

#define UNUSED_FOR_SECONDS (30L * 24 * 3600)

struct identity {
	uint64_t size, seconds, nanoseconds;
};

/* The three arrays of the survey follow. */
struct header {
	struct identity tool, module;
	uint64_t symbol_count;
	uint64_t functions, edits, foreign;
	uint64_t checksum;
};

static bool identify(const char *path, struct identity *out)
{
	struct stat status;

	if (stat(path, &status))
		return false;
	*out = (struct identity){ status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec };
	return true;
}

static bool describe(const struct elf_file *file, size_t symbol_count, struct header *out)
{
	*out = (struct header){ .symbol_count = symbol_count };
	return identify("/proc/self/exe", &out->tool) &&
	       identify(elf_file_facts(file)->path, &out->module);
}

/* A survey says where to write code, so it is taken only from a directory of the user's own. */
static int open_directory(bool create)
{
	const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	struct stat status;

	if ((!base || *base != '/') && !home)
		return -1;

	auto_free char *parent =
		base && *base == '/' ? xstrdup(base) : xasprintf("%s/.cache", home);
	auto_free char *path = xasprintf("%s/calltrail", parent);

	if (create) {
		mkdir(parent, 0700);
		mkdir(path, 0700);
	}

	int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (directory < 0 || (!fstat(directory, &status) && status.st_uid == geteuid() &&
			      !(status.st_mode & (S_IWGRP | S_IWOTH))))
		return directory;
	close(directory);
	return -1;
}

static char *entry_name(const struct elf_file *file)
{
	const struct elf_facts *facts = elf_file_facts(file);

	if (*facts->build_id)
		return xasprintf("%.100s.survey", facts->build_id);
	return xasprintf("path-%016lx.survey", hash_bytes(facts->path, strlen(facts->path)));
}

#define array_bytes(vec) ((vec)->count * vec_item_size(vec))
#define add_to_checksum(sum, vec)                                                                  \
	((vec)->count ? crc32_z(sum, (void *)(vec)->items, array_bytes(vec)) : (sum))
#define read_array(fd, vec, wanted)                                                                \
	(vec_resize(vec, wanted),                                                                  \
	 read(fd, (vec)->items, array_bytes(vec)) == (ssize_t)array_bytes(vec))
#define write_array(fd, vec)                                                                       \
	(write(fd, (vec)->items, array_bytes(vec)) == (ssize_t)array_bytes(vec))

static uint64_t checksum_of(const struct survey *survey)
{
	uint64_t sum = add_to_checksum(0, &survey->functions);

	sum = add_to_checksum(sum, &survey->edits);
	return add_to_checksum(sum, &survey->foreign);
}

static bool counts_fit(int fd, const struct header *header)
{
	struct stat status;

	return !fstat(fd, &status) && MAX(MAX(header->functions, header->edits), header->foreign) <=
					      (uint64_t)status.st_size;
}

bool survey_cache_load(const struct elf_file *file, size_t symbol_count, struct survey *out)
{
	auto_close int directory = open_directory(false);
	auto_free char *name = entry_name(file);
	auto_close int fd = directory < 0 ? -1 : openat(directory, name, O_RDONLY | O_CLOEXEC);
	struct header wanted, found;

	if (fd < 0 || !describe(file, symbol_count, &wanted) ||
	    read(fd, &found, sizeof(found)) != sizeof(found) ||
	    memcmp(&wanted, &found, offsetof(struct header, functions)) != 0 ||
	    !counts_fit(fd, &found))
		return false;
	*out = (struct survey){};
	if (read_array(fd, &out->functions, found.functions) &&
	    read_array(fd, &out->edits, found.edits) &&
	    read_array(fd, &out->foreign, found.foreign) && checksum_of(out) == found.checksum) {
		futimens(fd, NULL);
		return true;
	}
	vec_free(&out->functions);
	vec_free(&out->edits);
	vec_free(&out->foreign);
	return false;
}

static void remove_unused(int directory)
{
	DIR *entries = fdopendir(openat(directory, ".", O_RDONLY | O_CLOEXEC));
	struct stat status;

	if (!entries)
		return;
	for (const struct dirent *entry; (entry = readdir(entries));)
		if (strstr(entry->d_name, ".survey") &&
		    !fstatat(directory, entry->d_name, &status, 0) &&
		    status.st_mtime < time(NULL) - UNUSED_FOR_SECONDS)
			unlinkat(directory, entry->d_name, 0);
	closedir(entries);
}

void survey_cache_store(const struct elf_file *file, size_t symbol_count,
			const struct survey *survey)
{
	auto_close int directory = open_directory(true);
	auto_free char *name = entry_name(file);
	auto_free char *draft = xasprintf("%s.%d", name, getpid());
	struct header header;

	if (directory < 0 || !describe(file, symbol_count, &header))
		return;
	header.functions = survey->functions.count;
	header.edits = survey->edits.count;
	header.foreign = survey->foreign.count;
	header.checksum = checksum_of(survey);
	remove_unused(directory);

	auto_close int fd = openat(directory, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd >= 0 &&
	    (write(fd, &header, sizeof(header)) != sizeof(header) ||
	     !write_array(fd, &survey->functions) || !write_array(fd, &survey->edits) ||
	     !write_array(fd, &survey->foreign) || renameat(directory, draft, directory, name)))
		unlinkat(directory, draft, 0);
}
