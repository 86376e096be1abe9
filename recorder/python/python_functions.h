/*
 * python_functions: names the Python functions that processes ask about, and gives them ids.
 *
 * A function has one id in all processes. This is for the recorder's own thread.
 */
#pragma once

#include "patch/planner.h"
#include "recorder/events/tracees.h"
#include "recorder/python/program_files.h"
#include "wire/python.h"

/* Zero, with the first three members set, is a new one. */
struct python_functions {
	struct tracees *tracees;
	struct planner *planner;
	double overhead_percent; /* or 0 */
	struct program_files files;
	struct map ids; /* by a hash of all that describes the function */
	struct words texts;
	VEC(struct interpreted_function *) all;
	char *source_path, *source; /* of the file that was read last */
};

/* The process that asks. */
struct python_asker {
	struct module_file *interpreter;
	pid_t host_pid;
};

/* Its working directory as a new string, or NULL. */
char *python_asker_directory(struct python_asker asker);

/* `texts` are those of PYTHON_ASK_FUNCTION. */
struct python_verdict python_functions_judge(struct python_functions *functions,
					     struct python_asker asker,
					     const struct python_question *question,
					     struct cursor texts);

void python_functions_free(struct python_functions *functions);
