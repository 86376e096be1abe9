#include "cmds/options/report_parsers.h"

#include "analysis/diff/growth.h"
#include "analysis/groups.h"

struct error *parse_grouping(const struct option_spec *option, const char *value, void *field)
{
	int grouping = BY_FUNCTION;
	struct error *err = choice_find(value, grouping_names, &grouping);

	(void)option;
	*(enum grouping *)field = (enum grouping)grouping;
	return err;
}

struct error *parse_growth_limit(const struct option_spec *option, const char *value, void *field)
{
	struct growth_limit *limit = field;
	char *end;

	(void)option;
	limit->percent = strtod(value, &end);
	limit->is_given = true;
	if (end > value && end == value + strspn(value, "0123456789.") &&
	    (!*end || !strcmp(end, "%")))
		return NULL;
	return error_new("'%s' is not a percentage, such as 10%% or 2.5", value);
}

struct error *parse_noise_floor(const struct option_spec *option, const char *value, void *field)
{
	struct growth_limit *limit = field;
	bool is_time = duration_has_unit(value);
	unsigned calls = 0;
	struct error *err = is_time ? parse_duration(option, value, &limit->floor_ns)
				    : parse_count(option, value, &calls);

	if (is_time)
		limit->floor_ns = MAX(limit->floor_ns, 1); /* 0 means the default */
	else
		limit->floor_calls = calls;
	return err;
}
