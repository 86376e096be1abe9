/*
 * search: finds the next or previous record whose name or values match a text, for the TUI.
 *
 * It goes through the tasks in the order of their ids, and wraps around. Each step reads one chunk,
 * so the caller can answer keys in between.
 */
#pragma once

#include "analysis/browse/position_reader.h"

/* A part of a text, or a regular expression. Case counts only if the query has a capital. */
struct query {
	char *text;
	bool ignores_case;
	struct regex *regex; /* or NULL */
};

void query_compile(const char *text, struct query *out);
void query_free(struct query *query);
bool query_matches(const struct query *query, const char *text);

struct record_place {
	uint32_t task;
	uint64_t position;
};

enum search_state {
	SEARCH_RUNNING,
	SEARCH_FOUND,
	SEARCH_FAILED,
};

struct search;

/*
 * Starts at `from`, or backwards just before it, in a wanted task that has records. `wanted_tasks`
 * may be NULL; it and the query must last.
 */
struct search *search_new(const struct recording *recording, const bool *wanted_tasks,
			  const struct query *query, struct record_place from, bool backwards);
void search_free(struct search *search);

/* Leaves out events and return values. */
void search_only_entries(struct search *search);

/* Reads one chunk. */
enum search_state search_step(struct search *search, struct position_reader *reader,
			      struct record_place *found);

/* From 0 to 1. */
double search_progress(const struct search *search);
