/*
 * excerpt: copies the calls that a walk shows into a temporary recording, for the TUI.
 *
 * Whether a call passes a filter depends on earlier records, so filtered calls cannot be read from
 * an arbitrary position. Those of an excerpt can. It keeps its chunks in a file without a name, and
 * shares the rest of the catalog with the original.
 */
#pragma once

#include "analysis/walk.h"

/* False if the walk shows every record of the wanted tasks. */
bool excerpt_is_needed(const struct walk_options *options);

/* The recording must outlive the excerpt. */
struct error *excerpt_make(const struct recording *recording, const struct walk_options *options,
			   struct recording **out);
void excerpt_free(struct recording *excerpt);
