/* The input is the files below with "\n====\n" after each, and then a byte that picks a view. */
#include "views.h"

#define SEPARATOR "\n====\n"

static const char *const names[] = { "info",          "task.txt",   "sid-1.map",  "prog.sym",
				     "prog.dbg",      "lib.so.sym", "1.dat",      "2.dat",
				     "perf-cpu0.dat", "events.txt", "extern.dat", "default.opts" };

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	return mutate_with_view(data, size, room, seed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *end = data + size;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const uint8_t *separator =
			memmem(data, (size_t)(end - data), SEPARATOR, strlen(SEPARATOR));
		size_t length = (size_t)((separator ?: end) - data);

		if (length)
			put_file(scratch_path(names[i]), data, length);
		else
			unlink(scratch_path(names[i]));
		data = separator ? separator + strlen(SEPARATOR) : end;
	}
	view_somehow(scratch_folder(), size ? end[-1] : 0);
	return 0;
}
