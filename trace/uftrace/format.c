#include "trace/uftrace/format.h"

#include "trace/event.h"
#include "utils/text.h"

static const struct uftrace_counter counters[] = {
	{ 100001, 100003, "proc/statm", "KB", { "vmsize", "vmrss", "shared" } },
	{ 100002, 100004, "page-fault", NULL, { "major", "minor" } },
	{ 100005, 100006, "pmu-cycle", NULL, { "cycles", "instructions" } },
	{ 100007, 100008, "pmu-cache", NULL, { "refers", "misses" } },
	{ 100009, 100010, "pmu-branch", NULL, { "branch", "misses" } },
};

static const struct {
	uint32_t id;
	const char *name;
} events[] = {
	{ UFTRACE_WATCH_CPU, "watch:cpu" },
	{ UFTRACE_WATCH_VARIABLE, "watch:var" },
	{ UFTRACE_CALLSITE, EVENT_NAME_CALLSITE },
	{ UFTRACE_SWITCH_IN, EVENT_NAME_SWITCH_IN },
	{ UFTRACE_SWITCH_OUT, EVENT_NAME_SWITCH_OUT },
	{ UFTRACE_TASK_NEW, EVENT_NAME_TASK_NEW },
	{ UFTRACE_TASK_EXIT, EVENT_NAME_TASK_EXIT },
	{ UFTRACE_TASK_NAME, EVENT_NAME_TASK_NAME },
	{ UFTRACE_PREEMPTED, EVENT_NAME_PREEMPTED },
	{ UFTRACE_EXTERNAL, EVENT_NAME_EXTERNAL },
};

const struct uftrace_counter *uftrace_counter_of(uint64_t id)
{
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		if (counters[i].read_id == id || counters[i].difference_id == id)
			return &counters[i];
	}
	return NULL;
}

char *uftrace_event_name(uint64_t id)
{
	const struct uftrace_counter *counter = uftrace_counter_of(id);

	if (counter)
		return xasprintf("%s:%s", id == counter->read_id ? "read" : "diff", counter->name);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		if (events[i].id == id)
			return xstrdup(events[i].name);
	}
	return NULL;
}

uint32_t uftrace_event_id(const char *name)
{
	bool is_difference = text_starts_with(name, "diff:");

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		if ((is_difference || text_starts_with(name, "read:")) &&
		    strcmp(name + strlen("read:"), counters[i].name) == 0)
			return is_difference ? counters[i].difference_id : counters[i].read_id;
	}
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		if (strcmp(events[i].name, name) == 0)
			return events[i].id;
	}
	return 0;
}

#define TEXT(prefix, key)                                                                          \
	{                                                                                          \
		prefix, UFTRACE_FACT_TEXT, key, NULL                                               \
	}
#define SECONDS(prefix, key)                                                                       \
	{                                                                                          \
		prefix, UFTRACE_FACT_SECONDS, key, NULL                                            \
	}

const struct uftrace_fact uftrace_facts[] = {
	TEXT("exename:", "exename"),
	TEXT("build_id:", "build_id"),
	TEXT("exit_status:", "exit_status"),
	{ "cmdline:", UFTRACE_FACT_QUOTED, "cmdline", NULL },
	{ "cpuinfo:nr_cpus=", UFTRACE_FACT_PAIR, "cpu_online", "cpu_possible" },
	TEXT("cpuinfo:desc=", "cpu_model"),
	{ "meminfo:", UFTRACE_FACT_MEMORY, "memory_free_kb", "memory_total_kb" },
	TEXT("osinfo:kernel=", "kernel"),
	TEXT("osinfo:hostname=", "hostname"),
	TEXT("osinfo:distro=", "distro"),
	SECONDS("usageinfo:systime=", "system_ns"),
	SECONDS("usageinfo:usrtime=", "user_ns"),
	{ "usageinfo:ctxsw=", UFTRACE_FACT_PAIR, "voluntary_switches", "involuntary_switches" },
	TEXT("usageinfo:maxrss=", "max_rss_kb"),
	{ "usageinfo:pagefault=", UFTRACE_FACT_PAIR, "major_faults", "minor_faults" },
	{ "usageinfo:iops=", UFTRACE_FACT_PAIR, "read_iops", "write_iops" },
	TEXT("loadinfo:", "load"),
	TEXT("argspec:", "argspec"),
	TEXT("retspec:", "retspec"),
	TEXT("auto-args:", "auto_args"),
	TEXT("record_date:", "record_date"),
	SECONDS("elapsed_time:", "elapsed_ns"),
	TEXT("pattern_type:", "pattern_type"),
	TEXT("uftrace_version:", "version"),
	SECONDS("utc_offset:", "utc_offset_ns"),
	{ "sysctl:perf_event_paranoid=", UFTRACE_FACT_PAIR, "perf_event_paranoid",
	  "kptr_restrict" },
	{},
};
