/*
 * modes: chooses, for each patch, the work that its hook does inside the program besides timing.
 *
 * A hook may count calls, skip those that the filter is sure to drop, and take back the entry of a
 * short one. Skipping and taking back never change the recording.
 */
#pragma once

#include "patch/function_table.h"

enum counting_mode {
	COUNT_NEVER,
	COUNT_WHEN_TOLD, /* by the pool's `culled` */
	COUNT_ALWAYS,
};

/* Zero times every call. */
struct hook_modes {
	enum counting_mode counting;
	bool counts_hidden; /* then each function has two counters */
	bool hides;         /* for -F, -N and -D */
	bool retracts;      /* for -t */
};

static inline unsigned modes_counters_per_function(const struct hook_modes *modes)
{
	return 1 + modes->counts_hidden;
}

bool modes_has_counter(const struct hook_modes *modes, uint32_t id);

/* Whether the filter has -F, -N or a depth, and nothing that hooks could not follow. */
bool modes_can_hide(const struct filter_rules *rules);

/* The `levels` of wire/plan.h for a depth of the filter. */
uint8_t modes_levels(uint32_t depth);

/* For all of a module's patches. It clears `hides` on meeting a function that rules it out. */
void modes_apply(struct hook_modes *modes, struct function_table *table,
		 const struct module_file *module, struct plan_patch *patches, size_t count);
