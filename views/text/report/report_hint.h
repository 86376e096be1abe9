/* report_hint: tells the user when tiny hot functions fill a trace, and how to leave them out. */
#pragma once

#include "views/text/report/report_rows.h"

void report_hint(struct output *output, const struct recording *recording,
		 const struct report_rows *rows);
