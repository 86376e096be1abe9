/* callbacks: does all for a hook in Go's code that the fast handlers leave (arch/go_hooks.h). */
#pragma once

#include "wire/plan.h"

/* Before a Go program is patched. */
void go_callbacks_start(const struct plan_go_layout *layout);
