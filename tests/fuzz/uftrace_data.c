/* The input is the files below with "\n====\n" after each, and then a byte that picks a view. */
#include "views.h"

#define SEPARATOR "\n====\n"

static const char *const names[] = { "info",          "task.txt",   "sid-1.map",  "prog.sym",
				     "prog.dbg",      "lib.so.sym", "1.dat",      "2.dat",
				     "perf-cpu0.dat", "events.txt", "extern.dat", "default.opts" };

static char directory[] = "/tmp/calltrail-fuzz-XXXXXX";

static void put_file(const char *name, const uint8_t *data, size_t size)
{
	auto_free char *path = xasprintf("%s/%s", directory, name);

	unlink(path);

	auto_close int fd = size ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;

	if (size && write(fd, data, size) != (ssize_t)size)
		abort();
}

static void remove_directory(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		put_file(names[i], NULL, 0);
	rmdir(directory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static bool has_directory;
	const uint8_t *end = data + size;

	if (!has_directory && (!mkdtemp(directory) || atexit(remove_directory)))
		abort();
	has_directory = true;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const uint8_t *separator =
			memmem(data, (size_t)(end - data), SEPARATOR, strlen(SEPARATOR));

		put_file(names[i], data, (size_t)((separator ?: end) - data));
		data = separator ? separator + strlen(SEPARATOR) : end;
	}
	view_somehow(directory, size ? end[-1] : 0);
	return 0;
}
