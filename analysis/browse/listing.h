/*
 * listing: the parts of a span, few enough to read however many calls it holds.
 *
 * Calls of one function in a row become a run. A long stretch of small parts, such as a loop,
 * becomes a mix; a part that is a fair share of the whole never joins one. A run or a mix is listed
 * in turn, in smaller ones if need be. So memory is bounded, and any call is a few steps away.
 *
 * The work is done in steps, and a part that has come out never changes.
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
