#include "trace/machine.h"

#include <sys/utsname.h>

#include "utils/text.h"

/* What follows `key` and its separator on the first line that starts with it, or NULL. */
static char *read_field(const char *path, const char *key)
{
	auto_fclose FILE *file = fopen(path, "re");
	auto_free char *line = NULL;
	size_t capacity = 0;

	while (file && getline(&line, &capacity, file) > 0) {
		if (!text_starts_with(line, key))
			continue;

		const char *value = line + strlen(key);

		value += strspn(value, " \t:=\"");
		return xstrndup(value, strcspn(value, "\"\n"));
	}
	return NULL;
}

static void give_number(fact_sink *sink, void *context, const char *key, long long number)
{
	auto_free char *text = xasprintf("%lld", number);

	sink(context, key, text);
}

static void give_file_facts(fact_sink *sink, void *context)
{
	static const struct {
		const char *key, *path, *field;
		bool is_number;
	} sources[] = {
		{ "cpu_model", "/proc/cpuinfo", "model name", false },
		{ "memory_free_kb", "/proc/meminfo", "MemFree", true },
		{ "memory_total_kb", "/proc/meminfo", "MemTotal", true },
		{ "distro", "/etc/os-release", "PRETTY_NAME", false },
		{ "perf_event_paranoid", "/proc/sys/kernel/perf_event_paranoid", "", true },
		{ "kptr_restrict", "/proc/sys/kernel/kptr_restrict", "", true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		auto_free char *value = read_field(sources[i].path, sources[i].field);

		if (value && sources[i].is_number)
			give_number(sink, context, sources[i].key, strtoll(value, NULL, 10));
		else if (value)
			sink(context, sources[i].key, value);
	}
}

void machine_facts(fact_sink *sink, void *context)
{
	struct utsname system;
	double load[3];

	give_number(sink, context, "cpu_online", sysconf(_SC_NPROCESSORS_ONLN));
	give_number(sink, context, "cpu_possible", sysconf(_SC_NPROCESSORS_CONF));
	give_file_facts(sink, context);
	if (getloadavg(load, 3) == 3) {
		auto_free char *text = xasprintf("%.2f / %.2f / %.2f", load[0], load[1], load[2]);

		sink(context, "load", text);
	}
	if (uname(&system) == 0) {
		auto_free char *kernel = xasprintf("%s %s", system.sysname, system.release);

		sink(context, "kernel", kernel);
		sink(context, "hostname", system.nodename);
	}
}
