#include "recorder/facts.h"

#include <inttypes.h>
#include <sys/random.h>

#include "trace/counts.h"
#include "trace/machine.h"
#include "trace/sync_event.h"
#include "utils/version.h"

static void store_fact(void *catalog, const char *key, const char *value)
{
	catalog_add_fact(catalog, key, "%s", value);
}

void facts_store_start(struct recorder *recorder, const struct program *program,
		       const char *command_line)
{
	const struct recorder_config *config = recorder->config;
	clockid_t clock = recording_clock_id(config->clock);
	struct catalog_writer *catalog = &recorder->pipeline.catalog;
	time_t now = time(NULL);
	char date[32];
	uint64_t id = 0;

	(void)!getrandom(&id, sizeof(id), 0);
	catalog_add_fact(catalog, "version", "%s", CALLTRAIL_VERSION_LINE);
	catalog_add_fact(catalog, "recording_id", "%016" PRIx64, id);
	catalog_add_fact(catalog, "exename", "%s", program->executable);
	catalog_add_fact(catalog, "build_id", "%s", program->build_id);
	catalog_add_fact(catalog, "cmdline", "%s", config->omits_commands ? "" : command_line);
	catalog_add_fact(catalog, "record_date", "%.24s", ctime_r(&now, date));
	catalog_add_fact(catalog, "pattern_type", "%s",
			 config->filter.style.syntax == PATTERN_GLOB ? "glob" : "regex");
	catalog_add_fact(catalog, "clock", "%s", recording_clock_names[config->clock]);
	catalog_add_fact(catalog, "utc_offset_ns", "%" PRId64,
			 clock == CLOCK_REALTIME
				 ? 0
				 : (int64_t)(clock_ns(CLOCK_REALTIME) - clock_ns(clock)));
	if (config->only_counts)
		catalog_add_fact(catalog, ONLY_COUNTS_FACT, "true");
	if (config->records_locks)
		catalog_add_fact(catalog, LOCKS_FACT, "true");
	if (config->overhead_percent)
		catalog_add_fact(catalog, "overhead_percent", "%g", config->overhead_percent);
	if (config->filter.time_ns)
		catalog_add_fact(catalog, "time_filter_ns", "%" PRIu64, config->filter.time_ns);
	arguments_describe(recorder->pipeline.arguments, store_fact, catalog);
	machine_facts(store_fact, catalog);
}

void facts_store_end(struct recorder *recorder, const struct run_outcome *outcome)
{
	const struct rusage *usage = &outcome->usage;
	struct catalog_writer *catalog = &recorder->pipeline.catalog;

	catalog_add_fact(catalog, "elapsed_ns", "%" PRIu64, outcome->elapsed_ns);
	if (outcome->has_status)
		catalog_add_fact(catalog, "exit_status", "%d", outcome->wait_status);
	if (!outcome->has_usage)
		return;
	catalog_add_fact(catalog, "system_ns", "%" PRIu64, timeval_ns(usage->ru_stime));
	catalog_add_fact(catalog, "user_ns", "%" PRIu64, timeval_ns(usage->ru_utime));
	catalog_add_fact(catalog, "voluntary_switches", "%ld", usage->ru_nvcsw);
	catalog_add_fact(catalog, "involuntary_switches", "%ld", usage->ru_nivcsw);
	catalog_add_fact(catalog, "max_rss_kb", "%ld", usage->ru_maxrss);
	catalog_add_fact(catalog, "major_faults", "%ld", usage->ru_majflt);
	catalog_add_fact(catalog, "minor_faults", "%ld", usage->ru_minflt);
	catalog_add_fact(catalog, "read_iops", "%ld", usage->ru_inblock);
	catalog_add_fact(catalog, "write_iops", "%ld", usage->ru_oublock);
}
