/* replay: prints a recording's calls in time order, nested as the source reads or as a flat list.
 */
#pragma once

#include "views/text/replay/replay_columns.h"
#include "views/text/replay/replay_options.h"

/* Parses --format and -f. It needs no recording, so live can find a mistake before it records. */
struct error *replay_layout(const struct replay_options *args, bool *is_html,
			    struct replay_columns *columns);

struct error *replay_print(const struct replay_options *args, const char *directory,
			   struct output_options output);
