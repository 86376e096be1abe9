#include "cmds/options/kernel_options.h"

#include "recorder/kernel/kernel_config.h"

enum {
	HIGHEST_SAMPLE_RATE = 100000,
	GREATEST_DEPTH = 50,
	LARGEST_BUFFER = 1 << 30,
};

static struct error *parse_at_most(const struct option_spec *option, const char *value,
				   unsigned *field, unsigned most)
{
	struct error *err = parse_count(option, value, field);

	return err || *field <= most ? err : error_new("%s is more than the most, %u", value, most);
}

static struct error *parse_rate(const struct option_spec *option, const char *value, void *field)
{
	*(unsigned *)field = DEFAULT_SAMPLE_RATE;
	return value ? parse_at_most(option, value, field, HIGHEST_SAMPLE_RATE) : NULL;
}

static struct error *parse_depth(const struct option_spec *option, const char *value, void *field)
{
	*(unsigned *)field = MAX(*(unsigned *)field, 1);
	return value ? parse_at_most(option, value, field, GREATEST_DEPTH) : NULL;
}

static struct error *parse_buffer(const struct option_spec *option, const char *value, void *field)
{
	struct error *err = parse_size(option, value, field);

	if (err || *(uint64_t *)field <= LARGEST_BUFFER)
		return err;
	return error_new("%s is more than the most, 1G", value);
}

#define ROW(name, letter, value_name, parser, field, help)                                         \
	OPTION(name, letter, value_name, parser, struct kernel_config, field, help)

const struct option_spec kernel_option_table[] = {
	ROW("sample", 0, "[HZ]", parse_rate, sample_rate,
	    "also sample user and kernel stacks, HZ times a CPU second (default: 1000)"),
	ROW("Event", 'E', "EVENT", parse_repeated, events,
	    "record SDT probes, PROVIDER:NAME, or tracepoints, SYSTEM:NAME@kernel"),
	ROW("wakeups", 0, NULL, parse_flag, has_wakeups,
	    "record who ends each sleep of a thread, for `report --wakeups`; it needs root"),
	ROW("kernel", 'k', NULL, parse_depth, depth, "also trace the kernel's entry points"),
	ROW("kernel-depth", 'K', "N", parse_depth, depth,
	    "as -k, and also trace what those entry points call, to N levels"),
	ROW("kernel-buffer", 0, "SIZE", parse_buffer, buffer_size,
	    "the size of the kernel's buffer for each CPU"),
	ROW("no-event", 0, NULL, parse_flag, no_events, "no events but those of -E"),
	ROW("no-sched", 0, NULL, parse_flag, no_switches, "no context switches"),
	{},
};
