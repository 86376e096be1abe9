/*
 * mapping: puts libmcount into a process without a loader's help, by system calls that a borrowed
 * thread makes.
 *
 * It imports nothing there, and no constructor of it runs.
 */
#pragma once

#include "binary/process/remote_call.h"

/* `runtime` is libmcount's path here, and `descriptor` has the same content in the process. */
struct error *mapping_load(struct remote_call *remote, const char *runtime, int descriptor);
