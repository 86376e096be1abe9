/* callbacks: does all for a hook in Go's code that the fast handlers leave (arch/go_hooks.h). */
#pragma once

void go_callbacks_start(void);
