/* report: prints where the time went, by function or by thread, or compares two recordings. */
#pragma once

#include "views/output_options.h"
#include "views/text/report/report_options.h"

/* Finds any mistake in the options. It needs no recording, so live can call it first. */
struct error *report_check(const struct report_options *args);

struct error *report_print(const struct report_options *args, const char *directory,
			   struct output_options output);
