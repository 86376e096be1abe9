#include "cmds/record/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

enum content {
	CONTENT_ABSENT,
	CONTENT_EMPTY,
	CONTENT_RECORDING,
	CONTENT_OTHER,
};

static void cleanup_closedir(DIR **directory)
{
	if (*directory)
		closedir(*directory);
}

static bool starts_with_magic(DIR *directory, const char *name, const char *magic, bool may_be_cut)
{
	auto_close int fd =
		openat(dirfd(directory), name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	char start[16];
	ssize_t size = fd < 0 ? -1 : read(fd, start, strlen(magic));

	return size >= (may_be_cut ? 0 : (ssize_t)strlen(magic)) &&
	       !memcmp(start, magic, (size_t)size);
}

static bool is_file_of_uftrace(const char *name)
{
	static const char *const patterns[] = {
		"info",  "task.txt", "default.opts", "events.txt", "kernel_header", "kallsyms",
		"*.dat", "*.sym",    "*.dbg",        "sid-*.map",  ".channel",
	};

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (!fnmatch(patterns[i], name, 0))
			return true;
	return false;
}

static const char *next_name(DIR *directory)
{
	const struct dirent *entry;

	do
		entry = readdir(directory);
	while (entry && (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")));
	return entry ? entry->d_name : NULL;
}

static enum content content_of(const char *path)
{
	auto_cleanup(cleanup_closedir) DIR *directory = opendir(path);
	enum content content = CONTENT_EMPTY;

	if (!directory)
		return errno == ENOENT ? CONTENT_ABSENT : CONTENT_OTHER;

	/* A full disk may have cut ours. But anyone may have an empty info beside some *.dat. */
	bool is_ours = starts_with_magic(directory, STORE_FILE_NAME, STORE_MAGIC, true);
	bool is_uftraces = starts_with_magic(directory, "info", "Ftrace!", false);

	for (const char *name; (name = next_name(directory)); content = CONTENT_RECORDING)
		if (!(is_ours && !strcmp(name, STORE_FILE_NAME)) &&
		    !(is_uftraces && is_file_of_uftrace(name)))
			return CONTENT_OTHER;
	return content;
}

static void empty_out(const char *path)
{
	auto_close int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
	auto_cleanup(cleanup_closedir) DIR *directory = fd < 0 ? NULL : fdopendir(dup(fd));

	for (const char *name; directory && (name = next_name(directory));)
		unlinkat(fd, name, 0);
}

static struct error *set_aside(const char *path)
{
	auto_free char *old = xasprintf("%s.old", path);

	if (content_of(old) == CONTENT_OTHER)
		return error_new("%s holds a recording, and %s, where that would go, holds "
				 "something else; move one of them, or choose another directory "
				 "with -d",
				 path, old);
	empty_out(old);
	if (rename(path, old) != 0)
		return error_errno("cannot move the last recording from %s to %s", path, old);
	return NULL;
}

static void give_to_user(const char *path)
{
	const char *uid = getenv("SUDO_UID"), *gid = getenv("SUDO_GID");

	/* If this fails, root still has the recording. */
	if (geteuid() == 0 && uid && gid)
		(void)!lchown(path, (uid_t)strtoul(uid, NULL, 10), (gid_t)strtoul(gid, NULL, 10));
}

/* Without a slash at its end, and past any link: that is the one to be moved. */
static char *plain_path(const char *directory)
{
	size_t length = strlen(directory);
	struct stat status;

	while (length > 1 && directory[length - 1] == '/')
		length--;

	char *path = xstrndup(directory, length);
	char *target =
		!lstat(path, &status) && S_ISLNK(status.st_mode) ? realpath(path, NULL) : NULL;

	if (target)
		free(path);
	return target ?: path;
}

struct error *directory_start_recording(const char *directory, struct store_writer **out)
{
	auto_free char *path = plain_path(directory);
	auto_free char *file = xasprintf("%s/%s", path, STORE_FILE_NAME);
	enum content content = content_of(path);
	struct error *err = content == CONTENT_RECORDING ? set_aside(path) : NULL;

	if (err)
		return err;
	if (content == CONTENT_OTHER && access(path, R_OK) != 0)
		return error_errno("cannot use %s", path);
	if (content == CONTENT_OTHER)
		return error_new("%s holds something other than a recording; choose another "
				 "directory with -d",
				 path);
	if (content != CONTENT_EMPTY) {
		if (mkdir(path, 0700) != 0) {
			err = error_errno("cannot create %s", path);
			err->code = 0;
			return err;
		}
		give_to_user(path);
	}
	err = store_writer_create(path, out);
	if (!err)
		give_to_user(file);
	return err;
}
