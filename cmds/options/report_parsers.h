/* report_parsers: read the values of --by, --fail-above and --noise-floor. */
#pragma once

#include "cmds/options/options.h"

option_parser parse_grouping;     /* enum grouping */
option_parser parse_growth_limit; /* struct growth_limit */
option_parser parse_noise_floor;  /* struct growth_limit */
