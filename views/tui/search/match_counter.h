/* match_counter: counts the matches of the search among single calls, between the user's keys. */
#pragma once

#include "views/tui/view.h"

/* Zero has nothing to do. */
struct match_counter {
	struct search *search;
	struct record_place place;
	bool has_news; /* the scene does not yet know the rank of `place` */
};

/* The search has found a match. With `only_entries`, it is one that search_only_entries() made. */
void match_counter_note(struct match_counter *counter, struct scene *scene,
			struct record_place place, bool only_entries);

/* As a view's `work`. */
const char *match_counter_work(struct match_counter *counter, struct scene *scene,
			       double *progress);

/* Call it before the query changes. */
void match_counter_clear(struct match_counter *counter);
