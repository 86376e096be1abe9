#include "views/text/report/report_growth.h"

#include <inttypes.h>

#include "utils/log.h"

#define MOST_NAMED 20

static const struct {
	const char *key, *words;
} kinds[] = {
	[GROWTH_CALLS] = { "calls", "calls" },
	[GROWTH_OWN_TIME] = { "own_ns", "own time" },
	[GROWTH_TOTAL_TIME] = { "total_on_cpu_ns", "total CPU time" },
};

static const char *name_of(const struct growth *growth)
{
	return growth->function ? function_title(growth->function)
				: "the unpaired functions together";
}

static double percent_of(const struct growth *growth)
{
	return 100 * ((double)growth->values[SIDE_OTHER] / (double)growth->values[SIDE_BASE] - 1);
}

void report_growth_add_json(struct bytes *text, const struct growths *growths)
{
	text_add(text, ", \"regressions\": [");
	vec_for_each(growth, growths) {
		text_add(text, growth == growths->items ? "\n  {\"name\": " : ",\n  {\"name\": ");
		text_add_json(text, name_of(growth));
		text_printf(text,
			    ", \"measure\": \"%s\", \"base\": %" PRIu64 ", \"other\": %" PRIu64,
			    kinds[growth->kind].key, growth->values[SIDE_BASE],
			    growth->values[SIDE_OTHER]);
		if (growth->values[SIDE_BASE])
			text_printf(text, ", \"percent\": %.2f", percent_of(growth));
		else
			text_add(text, ", \"percent\": null");
		if (growth->caller) {
			text_add(text, ", \"caller\": ");
			text_add_json(text, function_title(growth->caller));
		}
		text_add_char(text, '}');
	}
	text_add(text, "\n]");
}

static void add_value(struct bytes *text, const struct growth *growth, enum side side)
{
	struct output plain = {};

	if (growth->kind == GROWTH_CALLS || !growth->values[side])
		text_add_decimal(&plain.text, growth->values[side], 0);
	else
		output_duration(&plain, growth->values[side]);
	text_add(text, text_string(&plain.text) + strspn(text_string(&plain.text), " "));
	vec_free(&plain.text);
}

static void add_line(struct bytes *text, const struct growth *growth)
{
	text_add(text, "\n  ");
	text_add_escaped(text, name_of(growth));
	text_printf(text, ": %s grew from ", kinds[growth->kind].words);
	add_value(text, growth, SIDE_BASE);
	text_add(text, " to ");
	add_value(text, growth, SIDE_OTHER);
	if (growth->values[SIDE_BASE])
		text_printf(text, " (+%.1f%%)", percent_of(growth));
	if (growth->caller)
		text_printf(text, ", most of all under %s", function_safe_title(growth->caller));
}

struct error *report_growth_verdict(const struct growths *growths, const struct growth_limit *limit)
{
	auto_vec struct bytes lines = {};

	if (!growths->has_compared)
		return error_new("--fail-above: one of the recordings has no calls to compare");
	if (growths->partly_counted)
		log_notice("--fail-above leaves out %zu function%s with a partial count; record "
			   "both runs with --overhead=none",
			   growths->partly_counted, growths->partly_counted == 1 ? "" : "s");
	if (!growths->count && growths->was_busy && growths->has_compared_times)
		log_notice("the program often waited for a CPU, so more growth of time counts as "
			   "noise");
	if (!growths->count && growths->slowdown_percent > limit->percent)
		log_notice(
			"most functions took about %.0f%% longer, which a busy machine can cause",
			growths->slowdown_percent);
	if (!growths->count) {
		log_notice("no function's %s grew by more than %g%%, beyond noise",
			   growths->has_compared_times ? "calls or time" : "calls", limit->percent);
		return NULL;
	}
	for (size_t i = 0; i < MIN(growths->count, MOST_NAMED); i++)
		add_line(&lines, &growths->items[i]);
	if (growths->count > MOST_NAMED)
		text_printf(&lines, "\n  and %zu more, which --format=json lists",
			    growths->count - MOST_NAMED);

	struct error *err =
		error_new("it got worse by more than %g%%:%s", limit->percent, text_string(&lines));

	err->code = ERROR_GROWTH;
	return err;
}
