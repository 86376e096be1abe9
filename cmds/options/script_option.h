/* script_option: -S, and the options for recording that a script asks for in a comment. */
#pragma once

#include "cmds/options/option_file.h"
#include "cmds/options/options.h"

struct script_option {
	const char *path;   /* or NULL */
	struct words words; /* of that comment */
};

/* Sets the path, and fills `args` from those of the comment's options that `table` has. */
struct error *script_option_apply(struct script_option *option, const char *path,
				  const struct option_spec *table, void *args);
