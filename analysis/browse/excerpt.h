/*
 * excerpt: what a walk shows of a recording, as a recording of its own.
 *
 * A filter depends on what came before, so filtered calls cannot be read from any position. An
 * excerpt can. It keeps its chunks in a file without a name, and borrows the rest of the catalog.
 */
#pragma once

#include "analysis/walk.h"

/* False if the walk shows every record of the wanted tasks. */
bool excerpt_is_needed(const struct walk_options *options);

/* The recording must outlive the excerpt. */
struct error *excerpt_make(const struct recording *recording, const struct walk_options *options,
			   struct recording **out);
void excerpt_free(struct recording *excerpt);
