/* go: the names in Go's runtime that patch/go/ needs. */
#pragma once

#include "patch/runtimes/runtime.h"

#define GO_RECOVERY_NAME "runtime.recovery"

/* It and runtime.asyncPreempt2 run on top of a goroutine that a signal has pre-empted. */
#define GO_PREEMPTION_NAME "runtime.asyncPreempt"

enum go_tap_place {
	GO_AT_ENTRY,
	GO_AT_C_ENTRY, /* it follows C's convention, and so gets an ordinary stub */
	GO_AT_EXIT,
	GO_BEFORE_SYSTEM_CALL,
};

struct go_tap {
	const char *name; /* without its package, if it starts with a dot */
	enum tap tap;
	enum go_tap_place place;
	bool is_assembly;
	bool is_needed; /* every program has it */
};

/* The last has no name. */
extern const struct go_tap go_taps[];

bool go_tap_names(const struct go_tap *tap, const char *name);

/* Whether a function is a part of the runtime, or one that the compiler has made for that. */
bool go_name_is_of_runtime(const char *name);
