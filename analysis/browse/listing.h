/*
 * listing: lists the parts of a span for the TUI, in few enough lines to read.
 *
 * Consecutive calls of one function become a run. A long stretch of small parts, such as a loop,
 * becomes a mix. A part with a large share of the time or the records never joins a mix. A run or a
 * mix can be listed in turn, so memory is bounded and any call is a few levels down.
 *
 * The work is done in short steps, and a part that has been appended never changes.
 */
#pragma once

#include "analysis/browse/span.h"

struct listing;

struct listing *listing_new(const struct span *whole);
void listing_free(struct listing *listing);

/* Reads about one chunk, and appends the parts that are complete. True if there is more to do. */
bool listing_step(struct listing *listing, struct position_reader *reader, struct spans *out);

/* From 0 to 1. */
double listing_progress(const struct listing *listing);
