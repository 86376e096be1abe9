/* capture_counters: what read= triggers read. No descriptor stays open in the program. */
#pragma once

#include "wire/capture.h"

/* False if the kernel or the CPU has no such counters, or refuses them. */
bool capture_read_counters(enum capture_source source, struct capture_counters *out);
