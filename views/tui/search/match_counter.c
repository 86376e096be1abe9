#include "views/tui/search/match_counter.h"

void match_counter_note(struct match_counter *counter, struct scene *scene,
			struct record_place place, bool only_entries)
{
	const struct model *model = &scene->model;

	if (!counter->search)
		counter->search = search_new(model->calls, model->selection.analysis.wanted_tasks,
					     &scene->query, place, false);
	if (only_entries)
		search_only_entries(counter->search);
	counter->place = place;
	counter->has_news = true;
}

const char *match_counter_work(struct match_counter *counter, struct scene *scene, double *progress)
{
	struct position_reader *reader = scene->model.reader;

	if (!counter->has_news)
		return NULL;
	if (search_count_step(counter->search, reader)) {
		scene->matches = (struct match_count){ true, search_match_count(counter->search),
						       search_rank(counter->search, reader,
								   counter->place) };
		counter->has_news = false;
	}
	*progress = search_progress(counter->search);
	return "counting";
}

void match_counter_clear(struct match_counter *counter)
{
	search_free(counter->search);
	*counter = (struct match_counter){};
}
