/* The input is a byte that picks a view, and then what a sound but strange recording holds. */
#include "invented.h"
#include "views.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	uint8_t view = (uint8_t)cursor_uint(&input, 1);
	auto_close int fd = invent_recording(input);
	auto_free char *path = path_of_descriptor(fd);

	view_somehow(path, view);
	return 0;
}
