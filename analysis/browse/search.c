#include "analysis/browse/search.h"

#include <ctype.h>

#include "trace/filter/regex.h"
#include "trace/value.h"
#include "utils/text.h"

enum verdict {
	NOT_ASKED,
	MATCHES,
	DIFFERS,
};

struct search {
	const struct recording *recording;
	const bool *wanted_tasks;
	const struct query *query;
	struct record_place from;
	bool backwards, wants_entries_only;
	uint32_t task;
	size_t chunk;
	size_t chunks_done, chunk_count;
	uint8_t *verdicts; /* by function */
	struct bytes text;
};

void query_compile(const char *text, struct query *out)
{
	*out = (struct query){ .text = xstrdup(text), .ignores_case = true };
	for (const char *at = text; *at; at++)
		out->ignores_case &= !isupper((unsigned char)*at);
	if (!strpbrk(text, ".?*+^$|[{"))
		return;

	/* A text that is no regular expression is still searched for as it stands. */
	error_free(regex_compile(text, (struct regex_options){ out->ignores_case, MB_CUR_MAX > 1 },
				 &out->regex));
}

void query_free(struct query *query)
{
	regex_free(query->regex);
	free(query->text);
	*query = (struct query){};
}

bool query_matches(const struct query *query, const char *text)
{
	if (!query->text)
		return false;
	if (query->ignores_case ? strcasestr(text, query->text) : strstr(text, query->text))
		return true;
	return query->regex && regex_matches(query->regex, text);
}

static size_t chunks_of(const struct search *search, uint32_t task)
{
	if (search->wanted_tasks && !search->wanted_tasks[task])
		return 0;
	return recording_task(search->recording, task)->chunks.count;
}

struct search *search_new(const struct recording *recording, const bool *wanted_tasks,
			  const struct query *query, struct record_place from, bool backwards)
{
	struct search *search = xmalloc(sizeof(*search));

	*search = (struct search){
		.recording = recording,
		.wanted_tasks = wanted_tasks,
		.query = query,
		.from = from,
		.backwards = backwards,
		.task = from.task,
		.chunk = chunk_at_position(recording_task(recording, from.task), from.position),
		.verdicts = xcalloc(recording->catalog.functions.count, 1),
	};
	for (uint32_t task = 0; task < recording->catalog.tasks.count; task++)
		search->chunk_count += chunks_of(search, task);
	search->chunk = MIN(search->chunk, chunks_of(search, from.task) - 1);
	return search;
}

void search_free(struct search *search)
{
	if (!search)
		return;
	free(search->verdicts);
	vec_free(&search->text);
	free(search);
}

void search_only_entries(struct search *search)
{
	search->wants_entries_only = true;
}

double search_progress(const struct search *search)
{
	return (double)search->chunks_done / (double)(search->chunk_count + 1);
}

static bool judge(struct search *search, const struct record *record)
{
	const struct recording *recording = search->recording;

	if (record->kind == RECORD_ENTRY) {
		uint8_t *verdict = &search->verdicts[record->id];

		if (*verdict == NOT_ASKED) {
			const char *label =
				function_safe_title(recording_function(recording, record->id));

			*verdict = query_matches(search->query, label) ? MATCHES : DIFFERS;
		}
		if (*verdict == MATCHES)
			return true;
	} else if (search->wants_entries_only) {
		return false;
	} else if (record->kind == RECORD_EVENT) {
		const struct event_type *event = recording_event(recording, record->id);

		if (event->role == EVENT_CALLSITE || event->role == EVENT_COUNTS)
			return false;
		if (query_matches(search->query, event->name))
			return true;
	}
	search->text.count = 0;
	return record->payload_size &&
	       payload_format(&search->text, record->payload, record->payload_size, ", ") &&
	       query_matches(search->query, text_string(&search->text));
}

/* Entries and exits alternate at random, so the usual case takes no branch on which it is. */
static inline bool may_match(const struct search *search, const struct record *record)
{
	uint32_t is_entry = record->kind == RECORD_ENTRY;

	return (is_entry & (search->verdicts[record->id & -is_entry] != DIFFERS)) |
	       (record->kind == RECORD_EVENT) | (record->payload_size > 0);
}

static bool scan(struct search *search, struct position_reader *reader, uint64_t first,
		 uint64_t end, struct record_place *found)
{
	struct position_batch batch;
	bool has_found = false;

	position_reader_seek(reader, search->task, first);
	while (first < end && position_reader_read(reader, ANY_DEPTH, &batch)) {
		for (size_t i = 0; i < batch.count && batch.position + i < end; i++) {
			if (!may_match(search, &batch.records[i]) ||
			    !judge(search, &batch.records[i]))
				continue;
			*found = (struct record_place){ search->task, batch.position + i };
			has_found = true;
			if (!search->backwards)
				return true;
		}
		first = batch.position + batch.count;
	}
	return has_found;
}

static void go_to_next_chunk(struct search *search)
{
	uint32_t tasks = (uint32_t)search->recording->catalog.tasks.count;

	search->chunks_done++;
	if (search->backwards ? search->chunk-- > 0
			      : ++search->chunk < chunks_of(search, search->task))
		return;
	do
		search->task = (search->task + (search->backwards ? tasks - 1 : 1)) % tasks;
	while (!chunks_of(search, search->task));
	search->chunk = search->backwards ? chunks_of(search, search->task) - 1 : 0;
}

enum search_state search_step(struct search *search, struct position_reader *reader,
			      struct record_place *found)
{
	const struct task *task = recording_task(search->recording, search->task);

	/* The first chunk comes twice: in part, and after all others in full. */
	if (search->chunks_done > search->chunk_count)
		return SEARCH_FAILED;

	uint64_t first = position_of_chunk(task, search->chunk);
	uint64_t end = first + task->chunks.items[search->chunk].index.records;

	if (!search->chunks_done && search->backwards)
		end = search->from.position;
	else if (!search->chunks_done)
		first = search->from.position;
	if (scan(search, reader, first, end, found))
		return SEARCH_FOUND;
	go_to_next_chunk(search);
	return SEARCH_RUNNING;
}
