/* sampler: the calls that one task has open at given moments. Each costs one chunk at most. */
#pragma once

#include "trace/recording.h"

struct sampled_frame {
	uint64_t entry_time;
	uint32_t function;
};

struct sampler;

/* The task must have records. */
struct sampler *sampler_open(const struct recording *recording, uint32_t task);
void sampler_close(struct sampler *sampler);

/* Times must not decrease. The frames, outermost first, are valid until the next call. */
size_t sampler_stack_at(struct sampler *sampler, uint64_t time,
			const struct sampled_frame **frames);
