/*
 * model: holds the TUI's recording, its current filter and the results of whole walks.
 *
 * Each result, called a part, is made by a thread of its own when it is first asked for, so no key
 * waits for it. Only the TUI's main thread may call these functions.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "analysis/analysis.h"
#include "analysis/browse/position_reader.h"
#include "analysis/call_tree.h"
#include "analysis/groups.h"
#include "views/text/report/report_rows.h"
#include "views/tui/tui.h"

enum part {
	PART_CALLS,      /* `calls` and `reader` */
	PART_STATISTICS, /* `rows`, `losses` and `counted_calls` */
	PART_TREE,
	PART_GROUPS,
	PART_COUNT,
	PART_NONE = PART_COUNT,
};

struct job {
	struct model *model;
	pthread_t thread;
	bool has_started, has_thread;
	bool is_ready; /* it is finished, and its results have been taken over */
	/* run_job() sets it after its results. model_collect() reads it, and then joins. */
	atomic_bool is_finished;
	atomic_uint thousandths; /* from watch() to model_activity(). It guards nothing */
};

/* The options of the command line and of the prompt, resolved. */
struct model_selection {
	struct analysis analysis;
	char *text;  /* what was typed at the prompt, or NULL */
	char *title; /* the same without what is ignored, or NULL */
	struct words words;
};

struct model {
	struct recording *recording;
	const struct view_options *options; /* of the command line */
	prompt_parser *parse_prompt;
	struct model_selection selection;
	bool has_told_cost, has_looked_for_sources;

	struct job jobs[PART_COUNT];
	atomic_bool is_cancelled; /* drop_parts() sets it, and each job polls it in watch() */

	const struct recording *calls; /* the recording itself, or the excerpt */
	struct recording *excerpt;
	struct error *excerpt_failure;
	struct position_reader *reader;
	struct statistics statistics;
	struct report_rows rows; /* in no order */
	struct walk_losses losses;
	uint64_t counted_calls; /* in the whole recording, whatever the filter */
	struct call_tree tree;  /* a root for each session. Without times, totals count calls */
	struct groups groups[GROUPING_COUNT]; /* all but BY_FUNCTION; lines only with samples */

	/* While `tree` is being made. Its job offers one, and model_partial_tree() takes that. */
	_Atomic(struct call_tree *) offered_tree;
	struct call_tree *partial_tree;
	uint64_t next_offer_time; /* the job's own */
};

/* The options must outlive the model. On failure there is nothing to close. */
struct error *model_open(struct model *model, const char *directory,
			 const struct view_options *options, prompt_parser *parse_prompt);

/* Returns `err`, or else an error if the recording is damaged. */
struct error *model_close(struct model *model, struct error *err);

/* Adds options, as typed, to those of the command line. */
struct error *model_select(struct model *model, const char *text, struct model_selection *out);

/* Takes over a selection, and drops every part. */
void model_adopt(struct model *model, const struct model_selection *selection);

/* Whether a part can be used. If not, it is being made from now on. */
bool model_has(struct model *model, enum part part);

/* Takes over the parts that are finished, and tells whether there were any. */
bool model_collect(struct model *model);

/* What is being made, `preferred` before others, and its progress from 0 to 1; or NULL. */
const char *model_activity(const struct model *model, enum part preferred, double *progress);

/* Some of PART_TREE while that is being made, or NULL. It is valid until the next call. */
const struct call_tree *model_partial_tree(struct model *model);

bool model_has_samples(const struct model *model);

/* Needs PART_CALLS. */
bool model_shows_task(const struct model *model, uint32_t task);

/* Needs PART_STATISTICS. NULL if the function has no calls. */
const struct report_row *model_row_of(const struct model *model, uint32_t function);

/* Reads source lines from the binaries, where the recording has none. That may take a while. */
void model_look_for_sources(struct model *model);

static inline bool model_has_times(const struct model *model)
{
	return !model->recording->has_no_times;
}

static inline const char *model_label(const struct model *model, uint32_t function)
{
	return function_safe_title(recording_function(model->recording, function));
}

static inline bool model_are_namesakes(const struct model *model, uint32_t one, uint32_t other)
{
	return recording_function(model->recording, one)->namesake ==
	       recording_function(model->recording, other)->namesake;
}
