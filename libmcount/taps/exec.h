/*
 * exec: tells the recorder of an exec, and keeps libmcount out of a program that it would harm.
 *
 * The loader complains on the program's standard error of a library that it cannot preload, and a
 * seccomp filter may kill for the calls by which libmcount starts.
 */
#pragma once

#include "utils/base.h"

/* `path` is relative to `directory`, or NULL for the open file itself. May change `environment`. */
void exec_prepare(int directory, const char *path, uint64_t *environment);
