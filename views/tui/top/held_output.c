#include "views/tui/top/held_output.h"

#include <fcntl.h>

struct error *held_output_begin(struct held_output *held)
{
	auto_close int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	*held = (struct held_output){ .file = nothing < 0 ? NULL : tmpfile() };
	if (!held->file)
		return error_errno("cannot create a file for the program's output");
	fcntl(fileno(held->file), F_SETFD, FD_CLOEXEC);
	fcntl(fileno(held->file), F_SETFL, O_APPEND);
	for (int fd = 0; fd < STANDARD_STREAMS; fd++) {
		held->originals[fd] = fcntl(fd, F_DUPFD_CLOEXEC, STANDARD_STREAMS);
		if (isatty(fd))
			dup2(fd == STDIN_FILENO ? nothing : fileno(held->file), fd);
	}
	return NULL;
}

static void restore(const struct held_output *held, int fd)
{
	dup2(held->originals[fd], fd);
	close(held->originals[fd]);
}

void held_output_restore_screen(struct held_output *held)
{
	if (held->has_restored_screen)
		return;
	restore(held, STDIN_FILENO);
	restore(held, STDOUT_FILENO);
	held->has_restored_screen = true;
}

void held_output_end(struct held_output *held)
{
	char block[4096];
	ssize_t size;

	held_output_restore_screen(held);
	restore(held, STDERR_FILENO);
	for (off_t at = 0; (size = pread(fileno(held->file), block, sizeof(block), at)) > 0;
	     at += size)
		fwrite(block, 1, (size_t)size, stdout);
	fflush(stdout);
	fclose(held->file);
}
