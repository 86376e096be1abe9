/* report_growth: tells what --fail-above has found. */
#pragma once

#include "analysis/diff/growth.h"
#include "views/output.h"

/* The code of the error that names what grew, and the status with which report then ends. */
#define ERROR_GROWTH (-3)
#define STATUS_GROWTH 3

/* The member "regressions" of a JSON object, after a comma. */
void report_growth_add_json(struct bytes *text, const struct growths *growths);

/* An error if anything grew, or if nothing could be compared. Otherwise it gives a notice. */
struct error *report_growth_verdict(const struct growths *growths,
				    const struct growth_limit *limit);
