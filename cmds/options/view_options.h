/* view_options: the options that every view of a recording's calls takes. */
#pragma once

#include "analysis/view_options.h"
#include "cmds/options/filter_options.h"

/* --compensate, for the views that add times up. Fills an enum compensation. */
extern const struct option_spec compensation_option_table[];

/* Fills a struct view_options. */
extern const struct option_spec view_option_table[];

/* Turns on --samples for a recording that has nothing else. */
void view_options_suit_recording(struct view_options *options, const char *directory);
