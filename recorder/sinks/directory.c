#include "recorder/sinks/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>

#include "utils/file.h"
#include "utils/log.h"
#include "utils/text.h"

#define LOCK_TRIES 200
#define LOCK_PAUSE_US 5000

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

static bool is_locked(int directory, const char *name)
{
	auto_close int fd = openat(directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
}

/* A recorder locks the file, and recv the directory. */
static bool is_being_written(const char *path)
{
	auto_close int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return is_locked(directory, STORE_FILE_NAME) || is_locked(directory, ".");
}

/* Recorders that start at once take turns. The lock ends with the descriptor, which may be -1. */
static int lock_parent(const char *path)
{
	auto_free char *parent = xasprintf("%.*s.", (int)(path_base(path) - path), path);
	int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* Anyone who can read the folder can hold this lock, so it is not waited for long. */
	for (int tries = 0;
	     fd >= 0 && tries < LOCK_TRIES && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
	     tries++)
		usleep(LOCK_PAUSE_US);
	return fd;
}

static struct error *check_room(const char *path, enum content content)
{
	auto_free char *old = xasprintf("%s.old", path);

	if (content == CONTENT_OTHER && access(path, R_OK) != 0)
		return error_errno("cannot use %s", path);
	if (content == CONTENT_OTHER)
		return error_new("%s holds something other than a recording; choose another "
				 "directory with -d",
				 path);
	if (content == CONTENT_RECORDING && content_of(old) == CONTENT_OTHER)
		return error_new("%s holds a recording, and %s, where that would go, holds "
				 "something else; move one of them, or choose another directory "
				 "with -d",
				 path, old);
	return NULL;
}

static struct error *move(const char *from, const char *to)
{
	if (rename(from, to) != 0)
		return error_errno("cannot move the recording in %s to %s", from, to);
	return NULL;
}

static struct error *set_aside(const char *path)
{
	auto_free char *old = xasprintf("%s.old", path);

	if (is_being_written(old)) {
		auto_free char *spare = file_free_name(old);

		return move(old, spare) ?: move(path, old);
	}
	empty_out(old);
	return move(path, old);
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

static struct error *create_in(const char *path, bool exists, struct store_writer **out)
{
	auto_free char *file = xasprintf("%s/%s", path, STORE_FILE_NAME);

	if (!exists && mkdir(path, 0700) != 0) {
		struct error *err = error_errno("cannot create %s", path);

		err->code = 0;
		return err;
	}
	if (!exists)
		give_to_user(path);

	struct error *err = store_writer_create(path, out);

	if (!err)
		give_to_user(file);
	return err;
}

/* Hidden, beside the path. What a recorder that was killed early has left there is removed. */
static char *staging_name(const char *path)
{
	const char *base = path_base(path);
	auto_free char *stem = xasprintf("%.*s.%s.new", (int)(base - path), path, base);

	if (content_of(stem) != CONTENT_OTHER && !is_being_written(stem)) {
		empty_out(stem);
		rmdir(stem);
	}
	return file_free_name(stem);
}

struct error *directory_stage_recording(const char *directory, struct staged_recording *staged,
					struct store_writer **out)
{
	auto_free char *path = plain_path(directory);
	auto_close __attribute__((unused)) int lock = lock_parent(path);
	enum content content = content_of(path);
	auto_free char *staging = content == CONTENT_RECORDING ? staging_name(path) : NULL;
	struct error *err = check_room(path, content)
				    ?: create_in(staging ?: path, content == CONTENT_EMPTY, out);

	if (err)
		return err;
	staged->folder = open(staging ?: path, O_PATH | O_CLOEXEC);
	staged->is_new = content == CONTENT_ABSENT;
	staged->path = take_pointer(path);
	staged->staging = take_pointer(staging);
	return NULL;
}

static struct error *publish(struct staged_recording *staged)
{
	auto_free char *staging = take_pointer(staged->staging);

	if (!staging)
		return NULL;

	auto_close __attribute__((unused)) int lock = lock_parent(staged->path);
	enum content content = content_of(staged->path);
	struct error *err = check_room(staged->path, content);

	if (!err && content == CONTENT_RECORDING)
		err = set_aside(staged->path);
	return err ?: move(staging, staged->path);
}

void directory_publish(struct staged_recording *staged)
{
	struct error *err = publish(staged);

	if (err)
		log_notice("%s", err->message);
	error_free(err);
}

static void forget(struct staged_recording *staged)
{
	cleanup_close(&staged->folder);
	free(staged->path);
	free(staged->staging);
	*staged = (struct staged_recording){};
}

void directory_finish(struct staged_recording *staged, bool is_worthless)
{
	struct stat folder;

	if (!staged->path)
		return;

	auto_free char *link = xasprintf("/proc/self/fd/%d", staged->folder);
	auto_free char *now = realpath(link, NULL);

	if (staged->staging || is_worthless)
		unlinkat(staged->folder, STORE_FILE_NAME, 0);
	if (is_worthless && staged->is_new) {
		rmdir(staged->path);
	} else if (staged->staging) {
		rmdir(staged->staging);
		log_notice("nothing was recorded, so %s still holds the recording before",
			   staged->path);
	} else if (now && !fstat(staged->folder, &folder) && !file_is_at(&folder, staged->path)) {
		log_notice("this recording is in %s, for its name was taken meanwhile", now);
	}
	forget(staged);
}

struct error *directory_start_recording(const char *directory, struct store_writer **out)
{
	struct staged_recording staged = {};
	struct error *err = directory_stage_recording(directory, &staged, out);

	if (err)
		return err;
	directory_publish(&staged);
	forget(&staged);
	return NULL;
}
