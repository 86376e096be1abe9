#include "libmcount/taps/exec.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <linux/limits.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "libmcount/blocks.h"
#include "libmcount/environment.h"
#include "libmcount/kernel.h"
#include "libmcount/request.h"
#include "libmcount/stream.h"
#include "libmcount/taps/exec_file.h"
#include "wire/plan.h"
#include "wire/sandbox.h"

/* access() judges by the real user, without the capabilities that an exec takes away. */
static bool cannot_access(int directory, const char *path, int mode)
{
	long error = kernel_call(SYS_faccessat, directory, path, mode);

	return error && error != -EPERM && error != -ENOSYS;
}

static bool ask_to_be_watched(void)
{
	const uint64_t type = REQUEST_EXEC;
	struct buffer request = {};

	buffer_add(&request, &type, sizeof(type));

	bool is_watched = request_send(&request, false) && request.size;

	buffer_free(&request);
	return is_watched;
}

/* Yama lets the recorder trace only its descendants, which a daemon is not, unless it says so. */
static bool have_recorder_watch(void)
{
	return ask_to_be_watched() ||
	       (!kernel_call(SYS_prctl, PR_SET_PTRACER, blocks_pool()->recorder & FUTEX_TID_MASK) &&
		ask_to_be_watched());
}

static enum exec_obstacle find_obstacle(enum exec_file kind)
{
	struct rlimit space = { RLIM_INFINITY, RLIM_INFINITY };

	if (kernel_forbidden() & sandbox_needed(NEEDED_TO_START))
		return EXEC_SANDBOXED;
	if (kind != EXEC_FILE_STATIC && cannot_access(AT_FDCWD, blocks_pool()->runtime_path, R_OK))
		return EXEC_RUNTIME_UNREADABLE;
	kernel_call(SYS_prlimit64, 0, RLIMIT_AS, NULL, &space);
	if (space.rlim_cur < RUNTIME_LEAST_ADDRESS_SPACE)
		return EXEC_LITTLE_ADDRESS_SPACE;
	return kind == EXEC_FILE_OTHER_CPU ? EXEC_OTHER_CPU : EXEC_TRACEABLE;
}

void exec_prepare(int directory, const char *path, uint64_t *environment)
{
	size_t size = path ? kernel_readable_size(path, PATH_MAX, true) : 0;
	size_t length = size - (size && !path[size - 1]);

	if (length && cannot_access(directory, path, F_OK))
		return stream_write_note(NOTE_EXEC, EXEC_TRACEABLE, path, length);

	enum exec_file kind = exec_file_kind(directory, length ? path : NULL);
	enum exec_obstacle obstacle = find_obstacle(kind);
	char **own = (char **)*environment, **changed = NULL;

	if (obstacle)
		changed = environment_without_runtime(own);
	else if (kind == EXEC_FILE_DYNAMIC && blocks_have_reader())
		changed = environment_with_runtime(own);
	else if (kind == EXEC_FILE_STATIC && blocks_have_reader() && !have_recorder_watch())
		obstacle = EXEC_NOT_WATCHED;
	*environment = (uint64_t)(changed ?: own);
	stream_write_note(NOTE_EXEC, obstacle, path, length);
}
