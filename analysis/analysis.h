/* analysis: a recording, opened for a view, with the user's selection resolved into a walk. */
#pragma once

#include "analysis/view_options.h"
#include "analysis/walk.h"

struct analysis {
	struct recording *recording;
	struct filter_rules *rules;
	struct walk_options walk; /* a view adds its own wishes. It points into this struct */
	struct walk_losses losses;
	bool *wanted_tasks;
	bool may_show_none; /* else closing gives a notice if the walk found no call */
};

/* Tells the user what the recording lacks. On failure there is nothing to close. */
struct error *analysis_open(struct analysis *analysis, const char *directory,
			    const struct view_options *options);

/*
 * Resolves a selection for a recording that stays the caller's. Unmatched filters are left for
 * filter_rules_report_unmatched() or its kin, which must precede a walk.
 */
struct error *analysis_select(struct analysis *analysis, struct recording *recording,
			      const struct view_options *options);
void analysis_unselect(struct analysis *analysis);

/* The part of a selection that needs no recording. */
struct walk_options analysis_plain_walk(const struct view_options *options);

/* An error if the recording has no times, without which `what` has no meaning. */
struct error *analysis_need_times(const struct recording *recording, const char *what);

/* One line on what a walk took out of its times, or NULL if that is too little to matter. */
char *analysis_describe_cost(const struct analysis *analysis, uint64_t removed_ns);

/* Returns `err`, or else an error if the view met damage. */
struct error *analysis_close(struct analysis *analysis, struct error *err);
