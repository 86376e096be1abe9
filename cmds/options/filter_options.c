#include "cmds/options/filter_options.h"

#include "utils/log.h"

static struct error *parse_match(const struct option_spec *option, const char *value, void *field)
{
	static const char *const names[] = { "regex", "glob", NULL };
	int syntax = PATTERN_REGEX;
	struct error *err = choice_find(value, names, &syntax);

	(void)option;
	*(enum pattern_syntax *)field = (enum pattern_syntax)syntax;
	return err;
}

static struct error *parse_demangle(const struct option_spec *option, const char *value,
				    void *field)
{
	static const char *const names[] = { "simple", "full", "no", NULL };
	int style = DEMANGLE_SIMPLE;
	struct error *err = NULL;
	bool on;

	(void)option;
	if (option_read_switch(value, &on))
		style = on ? DEMANGLE_SIMPLE : DEMANGLE_NONE;
	else
		err = choice_find(value, names, &style);
	*(enum demangle_style *)field = (enum demangle_style)style;
	return err;
}

const struct option_spec pattern_option_table[] = {
	OPTION("match", 0, "SYNTAX", parse_match, struct pattern_style, syntax,
	       "patterns are regex (default) or glob"),
	OPTION("demangle", 0, "STYLE", parse_demangle, struct pattern_style, demangle,
	       "how to demangle C++ and Rust names: simple (default), full or no"),
	{},
};

/* Items are compiled later, because --match and --demangle may follow them. */
static struct error *parse_item(const struct option_spec *option, const char *value, void *field)
{
	struct filter_options *options = field;

	vec_push(&options->items, (struct filter_item){ option->letter, value });
	return NULL;
}

static struct error *parse_time(const struct option_spec *option, const char *value, void *field)
{
	struct filter_options *options = field;
	struct error *err = duration_parse(value, &options->time_ns);

	(void)option;
	options->has_time_option = true;
	if (!err && options->time_ns && !duration_has_unit(value))
		log_notice_once("-t %s is taken as %s ns; write %sus or %sms for more", value,
				value, value, value);
	return err;
}

static struct error *parse_trace(const struct option_spec *option, const char *value, void *field)
{
	struct filter_options *options = field;
	bool on;

	(void)option;
	if (!option_read_switch(value, &on))
		return error_new("'%s' is neither on nor off", value);
	options->starts_off = !on;
	options->has_trace_option = true;
	return NULL;
}

static struct error *parse_disable(const struct option_spec *option, const char *value, void *field)
{
	(void)value;
	log_notice_once("--disable is deprecated; use --trace=off");
	return parse_trace(option, "off", field);
}

#define FILTER(name, letter, value_name, parser, field, help)                                      \
	OPTION(name, letter, value_name, parser, struct filter_options, field, help)

/* For the parsers that need the whole of the options. */
#define FILTER_WHOLE(name, letter, value_name, parser, help)                                       \
	{                                                                                          \
		name, letter, value_name, parser, 0, help, NULL                                    \
	}

const struct option_spec filter_option_table[] = {
	FILTER_WHOLE("filter", 'F', "FUNC", parse_item, "only FUNC and what it calls"),
	FILTER_WHOLE("notrace", 'N', "FUNC", parse_item, "neither FUNC nor what it calls"),
	FILTER_WHOLE("caller-filter", 'C', "FUNC", parse_item, "only the calls that lead to FUNC"),
	FILTER_WHOLE("hide", 'H', "FUNC", parse_item, "do not show FUNC, but show what it calls"),
	FILTER("depth", 'D', "N", parse_count, depth, "only N levels of calls"),
	FILTER_WHOLE("time-filter", 't', "TIME", parse_time,
		     "no calls shorter than TIME, such as 10us"),
	FILTER("size-filter", 'Z', "BYTES", parse_size, size, "no functions smaller than BYTES"),
	FILTER_WHOLE(
		"loc-filter", 'L', "FILE[@hide]", parse_item,
		"only the functions of a source file or folder; with @hide, all other functions"),
	FILTER_WHOLE(
		"trigger", 'T', "FUNC@ACTIONS", parse_item,
		"act at FUNC: depth=N time=T size=N trace trace_on trace_off finish filter "
		"notrace caller hide backtrace color=C read=WHAT callsite snapshot if:argN==V"),
	FILTER_WHOLE("trace", 0, "on|off", parse_trace,
		     "start with tracing on (default) or off; a trigger can switch it later"),
	FILTER_WHOLE("disable", 0, NULL, parse_disable, NULL),
	FILTER("no-libcall", 0, NULL, parse_flag, no_library_calls, "no library calls"),
	OPTION_GROUP(NULL, pattern_option_table, struct filter_options, style),
	{},
};
