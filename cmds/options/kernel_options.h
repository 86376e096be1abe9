/* kernel_options: what to ask of the kernel while recording. */
#pragma once

#include "cmds/options/options.h"
#include "trace/filter/pattern.h"

#define DEFAULT_SAMPLE_RATE 1000

struct kernel_options {
	struct option_uses events;
	unsigned sample_rate; /* a second; 0 for no samples */
	unsigned depth;       /* of the kernel's calls; 0 for none */
	uint64_t buffer_size;
	bool no_events, no_switches, lists_events;
};

/* Fills a struct kernel_options. */
extern const struct option_spec kernel_option_table[];
