/* filter_title: what the top line says of the filter that was typed at the prompt. */
#pragma once

#include "trace/filter/filter_rules.h"
#include "utils/words.h"

/*
 * A new string of the words, without the patterns that the rules ignore; or NULL if none is left.
 * The items of `options` that came from the words must point into them.
 */
char *filter_title(const struct words *words, const struct filter_options *options,
		   const struct filter_rules *rules);
