/* fuzz: what the targets share. Each prints nothing, and writes only to a folder of its own. */
#pragma once

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "utils/log.h"
#include "utils/memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void drop_notice(void *context, const char *message)
{
	(void)context, (void)message;
}

__attribute__((constructor)) static void isolate(void)
{
	auto_close int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

	dup2(nowhere, STDOUT_FILENO);
	log_divert(drop_notice, NULL);
	unsetenv("DEBUGINFOD_URLS");
	setenv("XDG_CACHE_HOME", "/dev/null", true);
}

static inline int remove_entry(const char *path, const struct stat *status, int type,
			       struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

static inline void remove_tree(const char *path)
{
	nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static inline char *scratch_folder(void);

static inline void remove_scratch(void)
{
	remove_tree(scratch_folder());
}

static inline char *scratch_folder(void)
{
	static char *folder;

	if (folder)
		return folder;
	folder = xasprintf("%s/calltrail-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (!mkdtemp(folder) || atexit(remove_scratch))
		abort();
	return folder;
}

/* Valid until the next call. */
static inline const char *scratch_path(const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", scratch_folder(), name);
	return path;
}

/* libFuzzer must then have been given whole paths. */
static inline void enter_scratch(void)
{
	if (chdir(scratch_folder()))
		abort();
}

static inline void put_file(const char *path, const void *data, size_t size)
{
	unlink(path);

	auto_close int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (write(fd, data, size) != (ssize_t)size)
		abort();
}

static inline int file_in_memory(const void *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	if (pwrite(fd, data, size, 0) != (ssize_t)size)
		abort();
	return fd;
}

static inline char *path_of_descriptor(int fd)
{
	return xasprintf("/proc/self/fd/%d", fd);
}
