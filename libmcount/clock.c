#include "libmcount/clock.h"

#include "libmcount/kernel.h"

static int read_slowly(clockid_t clock, struct timespec *time)
{
	return (int)kernel_call(SYS_clock_gettime, clock, time);
}

static int (*read_quickly)(clockid_t clock, struct timespec *time) = read_slowly;
static bool is_disabled;

void clock_start(const struct welcome *welcome, uint64_t vdso)
{
	if (vdso && welcome->vdso_offset)
		read_quickly = (__typeof__(read_quickly))(vdso + welcome->vdso_offset);
}

void clock_disable(void)
{
	is_disabled = true;
}

bool clock_is_disabled(void)
{
	return is_disabled;
}

uint64_t clock_read(clockid_t clock)
{
	struct timespec time = {};

	if (!is_disabled)
		read_quickly(clock, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}
