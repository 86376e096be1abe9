/*
 * search: finds the next or previous record that matches a text, or counts all that do, for the
 * TUI.
 *
 * A record matches by its name, by its values, or as the TUI writes it: name(arguments) = result.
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

/* By its title, with or without its mark. */
bool query_matches_function(const struct query *query, const struct function *function);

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

/* In place of search_step(): counts the matches in one chunk. True once all are counted. */
bool search_count_step(struct search *search, struct position_reader *reader);

/* After that: how many there are, and which of them lies at a place, from 1. */
uint64_t search_match_count(const struct search *search);
uint64_t search_rank(struct search *search, struct position_reader *reader,
		     struct record_place place);
