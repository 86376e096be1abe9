#include "libmcount/own_memory.h"

#include <fcntl.h>

#include "libmcount/kernel.h"
#include "wire/pool.h"

#define MOST_RANGES 1024

static struct range {
	uint64_t start, end;
} ranges[MOST_RANGES];

static uint32_t range_count;
static bool may_be_locked;

void own_memory_unlock(const void *start, size_t size)
{
	if (may_be_locked)
		kernel_call(SYS_munlock, start, size);
}

void own_memory_add(const void *start, size_t size)
{
	uint32_t index = shared_add(&range_count, 1);
	size_t page = kernel_page_size();

	if (index < MOST_RANGES)
		ranges[index] = (struct range){ align_down((uint64_t)start, page),
						align_up((uint64_t)start + size, page) };
	own_memory_unlock(start, size);
}

void own_memory_expect_locks(void)
{
	may_be_locked = true;
}

/* The first of our ranges that reaches into this one, or an empty one at its end. */
static struct range first_own_in(struct range whole)
{
	struct range first = { whole.end, whole.end };

	for (uint32_t i = 0; i < MIN(shared_load(&range_count), MOST_RANGES); i++)
		if (ranges[i].end > whole.start && ranges[i].start < first.start)
			first = ranges[i];
	return first;
}

/* Without `fills`, only the limit can make this fail. A page that cannot be read stays empty. */
static bool lock_mapping(struct range rest, bool fills)
{
	for (struct range own; rest.start < rest.end; rest.start = own.end) {
		own = first_own_in(rest);
		if (own.start <= rest.start)
			continue;
		if (fills)
			kernel_call(SYS_mlock, rest.start, own.start - rest.start);
		else if (kernel_call(SYS_mlock2, rest.start, own.start - rest.start, MLOCK_ONFAULT))
			return false;
	}
	return true;
}

/* Each line begins with START-END. */
static bool lock_each_mapping(bool fills)
{
	long maps = kernel_call(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
	uint64_t bounds[2] = {};
	size_t field = 0;
	char text[256] = {};
	long size = -1;
	bool is_locked = true;

	while (!kernel_failed(maps) &&
	       (size = kernel_call(SYS_read, maps, text, sizeof(text))) > 0) {
		for (const char *at = text; at < text + size; at++) {
			if (*at == '\n') {
				/* [vsyscall] lies in the kernel's half. */
				if ((int64_t)bounds[0] > 0)
					is_locked &= lock_mapping(
						(struct range){ bounds[0], bounds[1] }, fills);
				bounds[0] = bounds[1] = field = 0;
			} else if (*at == '-' || *at == ' ') {
				field++;
			} else if (field < ARRAY_SIZE(bounds)) {
				bounds[field] = bounds[field] << 4 |
						(*at <= '9' ? *at - '0' : *at - 'a' + 10);
			}
		}
	}
	kernel_call(SYS_close, maps);
	return is_locked && !size;
}

bool own_memory_lock_all_else(bool only_on_fault)
{
	if (!lock_each_mapping(false)) {
		kernel_call(SYS_munlockall);
		return false;
	}
	return only_on_fault || lock_each_mapping(true);
}
