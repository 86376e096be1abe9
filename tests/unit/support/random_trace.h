/*
 * random_trace: seeded call trees with options to filter them, and a model of the filter.
 *
 * The model knows nothing of streams: it recurses over the whole tree, as doc/filters.md reads.
 */
#pragma once

#include "utils/text.h"

struct random_trace {
	char *sketch;   /* see tests/unit/support/sketch.h */
	char *options;  /* as typed */
	char *expected; /* what is left of the sketch, with times */
};

/* Without `may_hide`, the options are those that recording and analysis share. */
struct random_trace random_trace_new(unsigned seed, bool may_hide);
void random_trace_free(struct random_trace *trace);
