/* script_walk: runs a script on the selected calls of a finished recording, in time order. */
#pragma once

#include "analysis/view_options.h"
#include "views/script/script.h"

struct error *script_walk(const struct script_start *start, const char *directory,
			  const struct view_options *view);
