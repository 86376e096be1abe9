/*
 * held_output: keeps a traced program's output off the screen that `top` draws on.
 *
 * Each standard stream of this process that is a terminal is redirected, so that a program started
 * next inherits the redirection: stdin to /dev/null, stdout and stderr to a temporary file. That
 * file is printed at the end.
 */
#pragma once

#include "utils/memory.h"

#define STANDARD_STREAMS 3

struct held_output {
	FILE *file;
	int originals[STANDARD_STREAMS];
	bool has_restored_screen;
};

/* On failure nothing has changed. */
struct error *held_output_begin(struct held_output *held);

/* Restores stdin and stdout; our own notices still go to the file. It may be called repeatedly. */
void held_output_restore_screen(struct held_output *held);

/* Restores every stream, and prints the file on stdout. */
void held_output_end(struct held_output *held);
