/*
 * trials: tries each facility that calltrail needs of a machine, for `doctor`.
 *
 * A trial uses the facility as recording would, on this process or on a child of its own, and
 * leaves nothing behind.
 */
#pragma once

#include "utils/base.h"
#include "utils/error.h"

struct trial {
	const char *name;
	const char *serves;         /* the features that need it */
	struct error *(*run)(void); /* the error says how to turn the facility on */
	bool is_essential;          /* nothing can be traced without it */
};

/* Ends with {}. */
extern const struct trial trials[];

bool machine_has_shadow_stacks(void);
