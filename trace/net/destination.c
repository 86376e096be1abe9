#include "trace/net/destination.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "trace/format/store_format.h"
#include "utils/file.h"
#include "utils/text.h"

/* One that is safe in a path, and in a shell command that forgets its quotes. */
static char *plain_name(const char *wanted)
{
	char *name = xstrdup(*path_base(wanted) ? path_base(wanted) : "calltrail.data");

	for (char *at = name; *at; at++)
		if (!(isascii(*at) && isalnum(*at)) && (at == name || !strchr(".-+", *at)))
			*at = '_';
	return name;
}

static int open_directory(const char *name)
{
	return open(name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void set_aside_if_finished(const char *name)
{
	auto_close int directory = open_directory(name);

	if (directory < 0 || faccessat(directory, STORE_FILE_NAME, F_OK, 0) ||
	    flock(directory, LOCK_EX | LOCK_NB))
		return;

	auto_free char *stem = xasprintf("%s.old", name);
	auto_free char *old = file_free_name(stem);

	/* If it stays, the new recording takes another name. */
	(void)rename(name, old);
}

struct error *destination_create(const char *wanted, struct destination *out)
{
	auto_free char *name = plain_name(wanted);
	auto_close int parent = open_directory(".");

	*out = (struct destination){ NULL, -1, -1 };
	if (parent < 0 || flock(parent, LOCK_EX))
		return error_errno("cannot lock the directory for recordings");
	set_aside_if_finished(name);
	out->name = file_free_name(name);
	if (!mkdir(out->name, 0700))
		out->directory = open_directory(out->name);
	if (out->directory >= 0 && !flock(out->directory, LOCK_EX))
		out->file = openat(out->directory, STORE_FILE_NAME,
				   O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return out->file < 0 ? error_errno("cannot create %s", out->name) : NULL;
}
