/* slowness: all that `why` finds out about one function's slow calls. */
#pragma once

#include "analysis/causes/slow_paths.h"
#include "analysis/causes/slow_values.h"
#include "analysis/causes/waits.h"

struct slowness {
	uint32_t function;
	uint64_t least_ns; /* of a slow call; or 0 for the slowest 1% */
	struct call_choice choice;

	/* The rest is empty if no call is slow. */
	struct compared_tree tree;
	struct slow_path_list paths;
	struct slow_value_list values;

	/*
	 * For each of the slowest calls that are to be listed, its longest wait that took a fair
	 * part of it, if the recording tells who ended that. Otherwise the wait's `end` is 0.
	 */
	VEC(struct ended_wait) waits;
	struct wait_findings findings;
};

void slowness_explain(const struct recording *recording, const struct walk_options *options,
		      uint32_t function, uint64_t least_ns, size_t listed, struct slowness *out);
void slowness_free(struct slowness *slowness);
