/* export: writes the selected calls as a data directory that uftrace 0.13 or later reads. */
#pragma once

#include "analysis/walk.h"

/* What the format has no room for. */
struct uftrace_omissions {
	uint64_t deep_calls, event_fields, values;
};

/* The directory must be empty or absent. */
struct error *uftrace_export(const struct recording *recording, const struct walk_options *options,
			     bool with_values, const char *directory,
			     struct uftrace_omissions *out);
