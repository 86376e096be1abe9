/*
 * inherited_files: the descriptors that the tool shares with the program.
 *
 * Whoever is at the other end of a pipe must see it close when the program closes it, so the tool
 * lets go of its own copies.
 */
#pragma once

#include <sys/stat.h>

#include "binary/process/process.h"

struct inherited_files {
	struct ids others;  /* from 3 on */
	struct stat errors; /* the standard error */
	bool watches_errors;
	unsigned misses;
};

void inherited_files_find(struct inherited_files *files);

/* Once the program has its own. The standard error stays, for the tool's messages. */
void inherited_files_let_go(struct inherited_files *files, bool with_input_and_output);

/* To be called now and then. Lets go of the standard error too, once none of `users` has it. */
void inherited_files_watch(struct inherited_files *files, const struct ids *users);
