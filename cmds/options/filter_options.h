/* filter_options: the options that select calls, the same when recording and in analysis. */
#pragma once

#include "cmds/options/options.h"
#include "trace/filter/filter.h"

/* --match and --demangle. Fills a struct pattern_style. */
extern const struct option_spec pattern_option_table[];

/* -F -N -C -H -D -t -Z -L -T --trace --no-libcall, and the above. Fills a struct filter_options. */
extern const struct option_spec filter_option_table[];
