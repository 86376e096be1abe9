/* report_wakeups: prints who ended the waits of each function, for `report --wakeups`. */
#pragma once

#include "analysis/walk.h"
#include "views/text/table.h"

/* An error if the recording was made with neither --locks nor --wakeups. */
struct error *report_wakeups_need_events(const struct recording *recording);

struct error *report_wakeups_print(struct output *output, enum table_format format,
				   const struct recording *recording,
				   const struct walk_options *options, enum demangle_style style);
