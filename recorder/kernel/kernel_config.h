/* kernel_config: what to ask of the kernel while recording. Zero asks for context switches. */
#pragma once

#include "trace/filter/pattern.h"
#include "trace/filter/spec_list.h"

#define DEFAULT_SAMPLE_RATE 1000

struct kernel_config {
	struct spec_list events;
	unsigned sample_rate; /* a second; 0 for no samples */
	unsigned depth;       /* of the kernel's calls; 0 for none */
	uint64_t buffer_size;
	bool no_events, no_switches;
	bool has_wakeups;
};
