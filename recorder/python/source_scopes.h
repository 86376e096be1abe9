/*
 * source_scopes: finds the classes and functions around a line of Python source.
 *
 * Before 3.11, code does not know its qualified name, such as Worker.run.
 */
#pragma once

#include "utils/bytes.h"

/* Appends what precedes the name of code that starts at `line`, such as "Worker.". */
void source_scopes_add(const char *source, unsigned line, const char *name, struct bytes *out);
