/* output_options: --color and --no-pager, which every view takes. Zero is the default. */
#pragma once

#include <stdbool.h>

enum color_mode {
	COLOR_AUTO,
	COLOR_ALWAYS,
	COLOR_NEVER,
};

struct output_options {
	enum color_mode color;
	bool no_pager;
};
