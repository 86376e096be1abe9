/*
 * exec: tells the recorder of an exec, and sees to it that the new program is traced if it can be.
 *
 * A dynamic one gets libmcount through its environment, and the recorder watches for a static one.
 * libmcount is kept out of a program that it would harm: the loader complains on the program's
 * standard error of a library that it cannot preload, and a seccomp filter may kill for the calls
 * by which libmcount starts.
 */
#pragma once

#include "utils/base.h"

/* `path` is relative to `directory`, or NULL for the open file itself. May change `environment`. */
void exec_prepare(int directory, const char *path, uint64_t *environment);
