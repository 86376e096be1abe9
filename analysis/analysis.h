/*
 * analysis: opens a recording for a view, and turns the user's options into those of a walk.
 *
 * Every view of a stored recording starts with analysis_open() and ends with analysis_close().
 * Those two tell the user what the recording lacks, which filters matched nothing and whether the
 * walk met damage, so no view has to.
 */
#pragma once

#include "analysis/view_options.h"
#include "analysis/walk.h"

struct analysis {
	struct recording *recording;
	struct filter_rules *rules;
	struct walk_options walk; /* views may change it. It points into this struct */
	struct walk_losses losses;
	bool *wanted_tasks;
	bool may_show_none; /* if false, closing warns when the walk found no call */
};

/* After a failure there is nothing to close. */
struct error *analysis_open(struct analysis *analysis, const char *directory,
			    const struct view_options *options);

/*
 * Applies options to a recording that the caller keeps open. Before any walk, the caller must call
 * filter_rules_report_unmatched() or filter_rules_take_unmatched().
 */
struct error *analysis_select(struct analysis *analysis, struct recording *recording,
			      const struct view_options *options);
void analysis_unselect(struct analysis *analysis);

/* The walk options that can be chosen without a recording. */
struct walk_options analysis_plain_walk(const struct view_options *options);

/* An error that names `what`, if the recording has no times. */
struct error *analysis_need_times(const struct recording *recording, const char *what);

/* An error that names `what` and points to report, if the recording was made with --count. */
struct error *analysis_need_tree(const struct recording *recording, const char *what);

/* As analysis_open(), for a view that shows nothing without a call tree. */
struct error *analysis_open_tree(struct analysis *analysis, const char *directory,
				 const struct view_options *options, const char *what);

/* A new string that says how much cost was taken out, or NULL if that is negligible. */
char *analysis_describe_cost(const struct analysis *analysis, uint64_t removed_ns);

/* Gives a notice if the last walk's filter left out counted calls that it could not judge. */
void analysis_tell_undecidable(const struct walk_losses *losses);

/* Returns `err`, or else an error if the view met damage. */
struct error *analysis_close(struct analysis *analysis, struct error *err);
