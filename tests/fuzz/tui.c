/*
 * The input is a width, a height, a count of keys, those, and then what a recording holds. This
 * file stands in for the terminal, so the linker leaves the real one out.
 */
#include <sched.h>

#include "invented.h"
#include "views.h"
#include "views/tui/terminal.h"

#define MOST_KEYS 24

static struct cursor keys;
static int width, height;

bool terminal_is_attached(void)
{
	return true;
}

struct error *terminal_open(bool wants_color)
{
	(void)wants_color;
	return NULL;
}

int terminal_close(void)
{
	return 0;
}

int terminal_width(void)
{
	return width;
}

int terminal_height(void)
{
	return height;
}

bool terminal_is_unicode(void)
{
	return width % 2;
}

bool terminal_has_color(void)
{
	return height % 2;
}

/* Keys come only when the work is done, so that an input always does the same. None edits. */
struct input terminal_read(int timeout_ms)
{
	static const char letters[] =
		"123456123456gmSR\t\177hkjjjjznpul\n\n\nceCEE++-0[]/><\033:sfoHvan";

	if (timeout_ms >= 0) {
		sched_yield();
		return (struct input){ .key = INPUT_NONE };
	}
	if (!cursor_left(&keys))
		return (struct input){ .key = INPUT_CLOSED };

	int choice = (int)pick(&keys, strlen(letters) + INPUT_CLOSED - INPUT_UP);

	if (choice < (int)strlen(letters))
		return (struct input){ .key = letters[choice] };
	return (struct input){ INPUT_UP + choice - (int)strlen(letters), (int)pick(&keys, width),
			       (int)pick(&keys, height) };
}

void terminal_put(int x, int y, uint32_t character, enum style style)
{
	(void)x, (void)y;
	if (character < ' ' || (character >= 0x7f && character < 0xa0) || style >= STYLE_COUNT)
		abort();
}

void terminal_place_cursor(int x, int y)
{
	(void)x, (void)y;
}

void terminal_suspend(void)
{
	abort();
}

void terminal_resume(void)
{
}

void terminal_erase(void)
{
}

void terminal_show(void)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);

	width = 100 - (int)pick(&input, 100);
	height = 20 - (int)pick(&input, 20);
	keys = cursor_slice(&input, pick(&input, MOST_KEYS));

	auto_close int fd = invent_recording(input);
	auto_free char *path = path_of_descriptor(fd);

	run_view(path, width % 4 ? "tui" : "tui -N play --kernel-full");
	return 0;
}
