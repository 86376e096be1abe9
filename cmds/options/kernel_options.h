/* kernel_options: the options for samples, context switches, events and the kernel's calls. */
#pragma once

#include "cmds/options/options.h"

/* Fills a struct kernel_config. */
extern const struct option_spec kernel_option_table[];
