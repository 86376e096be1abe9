/* report_causes: the part of `report` for --locks, --wakeups and --crash. */
#pragma once

#include "views/text/report/report_options.h"
#include "views/text/table.h"

static inline bool report_is_of_causes(const struct report_options *args)
{
	return args->of_locks || args->of_wakeups || args->of_crashes;
}

struct error *report_causes_print(struct output *output, enum table_format format,
				  const struct report_options *args, const char *directory);
