/* crash_text: writes how and where each process of a recording crashed. It is safe to print. */
#pragma once

#include "analysis/walk.h"
#include "utils/text.h"

/* Those that the options' threads and range include. Returns how many; without any, it adds
 * nothing. */
size_t crashes_text(struct bytes *text, const struct recording *recording,
		    const struct walk_options *options, enum demangle_style style);

/* The same as one JSON object. */
void crashes_json(struct bytes *text, const struct recording *recording,
		  const struct walk_options *options, enum demangle_style style);
