/* general_options: the options that every command has. */
#pragma once

#include "cmds/command.h"

struct general_args {
	struct invocation invocation;
	bool help, usage, version;
};

extern const struct option_spec general_option_table[];
