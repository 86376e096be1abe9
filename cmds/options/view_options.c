#include "cmds/options/view_options.h"

#include "trace/recording.h"
#include "trace/sample.h"
#include <ctype.h>

#include "utils/clock.h"
#include "utils/mistake.h"

static struct error *parse_timestamp(const char *text, const char *at, const char *end,
				     uint64_t *ns)
{
	uint64_t seconds = 0, weight = NS_PER_SECOND;

	for (; at < end && isdigit((unsigned char)*at); at++) {
		seconds = seconds * 10 + (uint64_t)(*at - '0');
		if (seconds >= INT64_MAX / NS_PER_SECOND)
			return error_at(text, at, "this timestamp is too large");
	}
	*ns = seconds * NS_PER_SECOND;
	for (at += at < end && *at == '.'; at < end && isdigit((unsigned char)*at); at++) {
		weight /= 10;
		*ns += weight * (uint64_t)(*at - '0');
	}
	if (at < end)
		return error_at(text, at,
				"expected a timestamp such as 933.25, or a time such as 5ms");
	return NULL;
}

static struct error *parse_moment(const char *text, const char *at, const char *end,
				  struct moment *moment)
{
	*moment = (struct moment){ .is_given = at < end };
	if (!moment->is_given)
		return NULL;
	moment->is_elapsed = isalpha((unsigned char)end[-1]);
	if (!moment->is_elapsed)
		return parse_timestamp(text, at, end, &moment->ns);

	auto_free char *duration = xstrndup(at, (size_t)(end - at));

	return duration_parse(duration, &moment->ns);
}

static struct error *parse_range(const struct option_spec *option, const char *value, void *field)
{
	struct time_range *range = field;
	const char *end = value + strlen(value), *tilde = strchr(value, '~');

	(void)option;
	if (!tilde)
		return error_at(value, end, "expected ~, as in 1ms~5ms, 1ms~ or ~5ms");

	struct error *err = parse_moment(value, value, tilde, &range->from);

	err = err ?: parse_moment(value, tilde + 1, end, &range->until);
	if (!err && range->until.is_given && range->from.is_elapsed == range->until.is_elapsed &&
	    range->from.ns > range->until.ns)
		return error_at(value, tilde + 1, "the range ends before it starts");
	range->is_given = true;
	return err;
}

static struct error *parse_tids(const struct option_spec *option, const char *value, void *field)
{
	(void)option;
	for (const char *at = value;; at++) {
		char *end;
		unsigned long tid = strtoul(at, &end, 10);

		if (!isdigit((unsigned char)*at) || tid > UINT32_MAX)
			return error_at(value, at, "expected a thread id");
		vec_push((struct tids *)field, (uint32_t)tid);
		at = end;
		if (!*at)
			return NULL;
		if (*at != ',' && *at != ';')
			return error_at(value, at, "expected a comma");
	}
}

static struct error *parse_compensation(const struct option_spec *option, const char *value,
					void *field)
{
	bool on = true;

	(void)option;
	if (value && !option_read_switch(value, &on))
		return error_new("'%s' is neither yes nor no", value);
	*(enum compensation *)field = on ? COMPENSATE_ALWAYS : COMPENSATE_NEVER;
	return NULL;
}

const struct option_spec compensation_option_table[] = {
	{ "compensate", 0, "[WHEN]", parse_compensation, 0,
	  "yes (default) subtracts the overhead of tracing from summed times; no shows them as "
	  "measured",
	  NULL },
	{},
};

#define VIEW(name, letter, value_name, parser, field, help)                                        \
	OPTION(name, letter, value_name, parser, struct view_options, field, help)

const struct option_spec view_option_table[] = {
	OPTION_GROUP(NULL, filter_option_table, struct view_options, filter),
	VIEW("time-range", 'r', "[FROM]~[TO]", parse_range, range,
	     "only this range of time; each end is a time since the start, such as 5ms, or a "
	     "timestamp"),
	VIEW("tid", 0, "LIST", parse_tids, tids, "only these threads"),
	VIEW("no-event", 0, NULL, parse_flag, no_events, "no events"),
	VIEW("no-sched", 0, NULL, parse_flag, no_switches, "no context switches"),
	VIEW("no-sched-preempt", 0, NULL, parse_flag, no_preemptions,
	     "no involuntary context switches"),
	VIEW("event-full", 0, NULL, parse_flag, outside_events, "also events outside any function"),
	VIEW("srcline", 0, NULL, parse_flag, shows_source, "show where functions are defined"),
	VIEW("libname", 0, NULL, parse_flag, shows_library, "show library calls as name@library"),
	VIEW("with-syms", 0, "DIR", parse_text, symbol_directory,
	     "take names and source lines from the files in DIR"),
	VIEW("samples", 0, NULL, parse_flag, of_samples,
	     "show the samples of record --sample, under the calls that were running"),
	VIEW("kernel-only", 0, NULL, parse_flag, filter.only_kernel, "only the kernel's functions"),
	VIEW("kernel-full", 0, NULL, parse_flag, outside_kernel_calls,
	     "also kernel functions outside any function of the program"),
	OPTION_IGNORED("kernel-skip-out", 0, NULL),
	{},
};

void view_options_suit_recording(struct view_options *options, const char *directory)
{
	options->of_samples =
		options->of_samples || recording_has_fact(directory, ONLY_SAMPLES_FACT);
}
