#include "recorder/facts.h"

#include <inttypes.h>
#include <sys/random.h>

#include "trace/machine.h"
#include "utils/version.h"

static void store_fact(void *ledger, const char *key, const char *value)
{
	ledger_fact(ledger, key, "%s", value);
}

void facts_store_start(struct recorder *recorder, const struct program *program,
		       const char *command_line)
{
	const struct record_args *args = recorder->args;
	struct ledger *ledger = &recorder->ledger;
	time_t now = time(NULL);
	char date[32];
	uint64_t id = 0;

	(void)!getrandom(&id, sizeof(id), 0);
	ledger_fact(ledger, "version", "%s", CALLTRAIL_VERSION_LINE);
	ledger_fact(ledger, "recording_id", "%016" PRIx64, id);
	ledger_fact(ledger, "exename", "%s", program->executable);
	ledger_fact(ledger, "build_id", "%s", program->build_id);
	ledger_fact(ledger, "cmdline", "%s", command_line);
	ledger_fact(ledger, "record_date", "%.24s", ctime_r(&now, date));
	ledger_fact(ledger, "pattern_type", "%s",
		    args->filter.style.syntax == PATTERN_GLOB ? "glob" : "regex");
	ledger_fact(ledger, "clock", "%s", record_clock_name(args));
	ledger_fact(
		ledger, "utc_offset_ns", "%" PRId64,
		record_clock_id(args) == CLOCK_REALTIME
			? 0
			: (int64_t)(clock_ns(CLOCK_REALTIME) - clock_ns(record_clock_id(args))));
	if (args->filter.time_ns)
		ledger_fact(ledger, "time_filter_ns", "%" PRIu64, args->filter.time_ns);
	arguments_describe(ledger->arguments, store_fact, ledger);
	machine_facts(store_fact, ledger);
}

static uint64_t ns_of(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * NS_PER_US;
}

void facts_store_end(struct recorder *recorder, const struct run_outcome *outcome)
{
	const struct rusage *usage = &outcome->usage;
	struct ledger *ledger = &recorder->ledger;

	ledger_fact(ledger, "elapsed_ns", "%" PRIu64, outcome->elapsed_ns);
	if (outcome->has_status)
		ledger_fact(ledger, "exit_status", "%d", outcome->wait_status);
	if (!outcome->has_usage)
		return;
	ledger_fact(ledger, "system_ns", "%" PRIu64, ns_of(usage->ru_stime));
	ledger_fact(ledger, "user_ns", "%" PRIu64, ns_of(usage->ru_utime));
	ledger_fact(ledger, "voluntary_switches", "%ld", usage->ru_nvcsw);
	ledger_fact(ledger, "involuntary_switches", "%ld", usage->ru_nivcsw);
	ledger_fact(ledger, "max_rss_kb", "%ld", usage->ru_maxrss);
	ledger_fact(ledger, "major_faults", "%ld", usage->ru_majflt);
	ledger_fact(ledger, "minor_faults", "%ld", usage->ru_minflt);
	ledger_fact(ledger, "read_iops", "%ld", usage->ru_inblock);
	ledger_fact(ledger, "write_iops", "%ld", usage->ru_oublock);
}

static void print_time(const char *title, uint64_t ns)
{
	fprintf(stderr, "%12s: %" PRIu64 ".%09" PRIu64 " sec\n", title, ns / NS_PER_SECOND,
		ns % NS_PER_SECOND);
}

void facts_print_usage(const struct run_outcome *outcome)
{
	print_time("elapsed time", outcome->elapsed_ns);
	if (outcome->has_usage) {
		print_time("system time", ns_of(outcome->usage.ru_stime));
		print_time("user time", ns_of(outcome->usage.ru_utime));
	}
}
