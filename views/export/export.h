/*
 * export: what dump.c hands to each output format.
 *
 * To add a format, write its exporter in a file of this folder, declare it here and add a row to
 * the table in dump.c.
 */
#pragma once

#include "analysis/analysis.h"
#include "utils/cursor.h"
#include "views/output.h"

struct export_job {
	const struct recording *recording;
	const struct view_options *view;
	struct walk_options walk;
	struct output output;
	const char *path;     /* -o, or NULL */
	uint64_t sample_time; /* or 0 */
	bool no_args;
	const struct analysis *analysis; /* of `recording` */
	const struct analysis *base;     /* with --diff: what `recording` is compared with */
	const char *pairing_notice;      /* or NULL */
};

/* A failure to write stays in the output. */
typedef struct error *exporter(struct export_job *job);

exporter export_raw;
exporter export_chrome;
exporter export_perfetto;
exporter export_csv;
exporter export_flame_graph;
exporter export_graphviz;
exporter export_mermaid;
exporter export_pprof;
exporter export_callgrind;
exporter export_html;
exporter export_uftrace;

/* The base name of the program that was recorded. */
static inline const char *export_program(const struct export_job *job)
{
	return path_base(catalog_fact(&job->recording->catalog, "exename") ?: "program");
}

/* The arguments, the return value or the event's fields that are to be shown. */
static inline struct cursor export_values(const struct export_job *job, const struct step *step)
{
	bool is_shown =
		step->kind == STEP_EVENT || (!job->no_args && step->cause != FRAME_INHERITED);

	return cursor_over(step->payload, is_shown ? step->payload_size : 0);
}
