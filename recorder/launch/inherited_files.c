#include "recorder/launch/inherited_files.h"

#include <fcntl.h>

#include "utils/file.h"

/* Many programs close it just before they end, and the tool's last messages must still arrive. */
#define MISSES_TO_LET_GO 3

void inherited_files_find(struct inherited_files *files)
{
	auto_vec struct ids all = {};

	process_list_descriptors(getpid(), &all);
	vec_for_each(fd, &all)
		if (*fd > STDERR_FILENO && fcntl(*fd, F_GETFD) == 0)
			vec_push(&files->others, *fd);
}

static void replace_by_nothing(int fd)
{
	auto_close int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (nothing >= 0)
		dup2(nothing, fd);
}

void inherited_files_let_go(struct inherited_files *files, bool with_input_and_output)
{
	vec_for_each(fd, &files->others)
		close(*fd);
	vec_free(&files->others);
	if (!with_input_and_output)
		return;
	replace_by_nothing(STDIN_FILENO);
	replace_by_nothing(STDOUT_FILENO);
	files->watches_errors =
		!fstat(STDERR_FILENO, &files->errors) &&
		(S_ISFIFO(files->errors.st_mode) || S_ISSOCK(files->errors.st_mode));
}

static bool is_open_as(const struct stat *file, pid_t pid, int fd)
{
	auto_free char *path = xasprintf("/proc/%d/fd/%d", pid, fd);

	return file_is_at(file, path);
}

/* One whose descriptors cannot be listed may have any file open. */
static bool may_have_open(const struct stat *file, pid_t pid)
{
	auto_vec struct ids all = {};

	if (is_open_as(file, pid, STDERR_FILENO))
		return true;
	if (!process_list_descriptors(pid, &all))
		return process_state(pid) != 'X';
	vec_for_each(fd, &all)
		if (is_open_as(file, pid, *fd))
			return true;
	return false;
}

void inherited_files_watch(struct inherited_files *files, const struct ids *users)
{
	if (!files->watches_errors || !users->count)
		return;
	vec_for_each(pid, users) {
		if (may_have_open(&files->errors, *pid)) {
			files->misses = 0;
			return;
		}
	}
	files->watches_errors = ++files->misses < MISSES_TO_LET_GO;
	if (!files->watches_errors)
		replace_by_nothing(STDERR_FILENO);
}
