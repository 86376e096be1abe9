/* report_locks: prints each lock with who held it and who waited, for `report --locks`. */
#pragma once

#include "analysis/walk.h"
#include "views/text/table.h"

/* An error if the recording was made without --locks. */
struct error *report_locks_print(struct output *output, enum table_format format,
				 const struct recording *recording,
				 const struct walk_options *options, enum demangle_style style);
