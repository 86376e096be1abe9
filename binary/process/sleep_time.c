#include "binary/process/sleep_time.h"

#include <fcntl.h>
#include <sched.h>

#include "utils/clock.h"
#include "utils/file.h"

#define CPU_FIELD 39 /* of /proc/PID/stat */
#define OFFSET_LASTS_NS NS_PER_SECOND

static char *read_file_of(pid_t tid, const char *name)
{
	auto_free char *path = xasprintf("/proc/%d/task/%d/%s", tid, tid, name);

	return file_read_text(AT_FDCWD, path);
}

static long double value_in(const char *statistics, const char *key)
{
	const char *line = statistics ? strstr(statistics, key) : NULL;
	const char *colon = line ? strchr(line, ':') : NULL;
	char *rest;

	if (!colon)
		return 0;

	long double whole = strtoull(colon + 1, &rest, 10);

	return *rest == '.' ? whole + strtoull(rest + 1, NULL, 10) / 1e6L : whole;
}

/* When the thread last ran, on the clock of the CPU that ran it. */
static uint64_t last_ran_ns(const char *statistics)
{
	return (uint64_t)(value_in(statistics, "se.exec_start") * NS_PER_MS);
}

static int last_cpu(pid_t tid)
{
	auto_free char *text = read_file_of(tid, "stat");
	const char *at = text ? strrchr(text, ')') : NULL;

	for (int field = 2; at && field < CPU_FIELD; field++)
		at = strchr(at + 1, ' ');
	return at ? (int)strtol(at, NULL, 10) : -1;
}

/* Each CPU's clock leaves out the time of its own interrupts, so it is read there. */
static bool find_offset(int cpu, uint64_t *offset)
{
	static struct {
		uint64_t offset, found_at;
	} known[CPU_SETSIZE];
	cpu_set_t before, only;

	if (cpu < 0 || cpu >= CPU_SETSIZE)
		return false;
	if (!known[cpu].found_at ||
	    clock_ns(CLOCK_MONOTONIC) > known[cpu].found_at + OFFSET_LASTS_NS) {
		CPU_ZERO(&only);
		CPU_SET(cpu, &only);
		if (sched_getaffinity(0, sizeof(before), &before) ||
		    sched_setaffinity(0, sizeof(only), &only))
			return false;
		clock_ns(CLOCK_THREAD_CPUTIME_ID); /* this brings our own statistics up to date */

		auto_free char *own = read_file_of(gettid(), "sched");

		known[cpu].found_at = clock_ns(CLOCK_MONOTONIC);
		known[cpu].offset = known[cpu].found_at - last_ran_ns(own);
		sched_setaffinity(0, sizeof(before), &before);
	}
	*offset = known[cpu].offset;
	return true;
}

uint64_t sleep_time_start(pid_t tid, uint64_t *switches)
{
	auto_free char *statistics = read_file_of(tid, "sched");
	uint64_t last_ran = last_ran_ns(statistics), offset;

	*switches = (uint64_t)value_in(statistics, "nr_voluntary_switches");
	return last_ran && find_offset(last_cpu(tid), &offset) ? last_ran + offset : 0;
}

uint64_t sleep_time_switches(pid_t tid)
{
	auto_free char *statistics = read_file_of(tid, "sched");

	return (uint64_t)value_in(statistics, "nr_voluntary_switches");
}
