/* capture_options: the options that choose functions to patch, and values to capture. */
#pragma once

#include "cmds/options/options.h"

/* -P and -U. Fills a struct spec_list. */
extern const struct option_spec selection_option_table[];

/* -A -R -a -W --string-size. Fills a struct capture_config. */
extern const struct option_spec argument_option_table[];
