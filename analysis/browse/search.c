#include "analysis/browse/search.h"

#include <ctype.h>

#include "analysis/browse/span.h"
#include "trace/filter/regex.h"
#include "trace/value.h"
#include "utils/text.h"

enum verdict {
	NOT_ASKED,
	MATCHES,
	MAY_MATCH, /* with its result */
	DIFFERS,
};

struct counted_chunk {
	struct record_place start;
	uint64_t matches;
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
	struct bytes text, line;

	/* For a text such as "f(1) = 2": what precedes the result, and a reader to find that. */
	char *call_ending;
	struct position_reader *result_reader;

	VEC(struct counted_chunk) counted;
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

bool query_matches_function(const struct query *query, const struct function *function)
{
	if (query_matches(query, function_safe_title(function)))
		return true;

	auto_free char *marked = function->mark ? xasprintf("%s%s", function_safe_title(function),
							    function_mark(function))
						: NULL;

	return marked && query_matches(query, marked);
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

	const char *equals = strstr(query->text, " =");

	if (equals) {
		search->call_ending = xstrndup(query->text, (size_t)(equals - query->text));
		search->result_reader = position_reader_open(recording);
	}
	return search;
}

void search_free(struct search *search)
{
	if (!search)
		return;
	free(search->verdicts);
	free(search->call_ending);
	position_reader_close(search->result_reader);
	vec_free(&search->text);
	vec_free(&search->line);
	vec_free(&search->counted);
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

static bool may_precede_result(const struct search *search, const char *call)
{
	size_t length = strlen(call);

	return search->call_ending && *search->call_ending &&
	       length >= strlen(search->call_ending) &&
	       !strcasecmp(call + length - strlen(search->call_ending), search->call_ending);
}

static enum verdict judge_name(const struct search *search, const struct function *function)
{
	if (query_matches_function(search->query, function))
		return MATCHES;
	return may_precede_result(search, function_safe_title(function)) ? MAY_MATCH : DIFFERS;
}

/* `text` holds the arguments. */
static bool judge_line(struct search *search, const struct function *function, uint64_t position)
{
	struct bytes *line = &search->line;
	struct span call;

	line->count = 0;
	text_add(line, function_safe_title(function));
	text_add(line, function_mark(function));
	if (search->text.count)
		text_printf(line, "(%s)", text_string(&search->text));
	if (query_matches(search->query, text_string(line)))
		return true;
	if (!may_precede_result(search, text_string(line)) ||
	    !span_read_call(search->result_reader, search->task, position, &call) ||
	    !call.has_result)
		return false;
	text_add(line, " = ");
	span_format_values(search->result_reader, search->task, call.last, ", ", line);
	return query_matches(search->query, text_string(line));
}

/* Leaves them in `text`. */
static bool values_match(struct search *search, const struct record *record, const char *separator)
{
	search->text.count = 0;
	return record->payload_size &&
	       payload_format(&search->text, record->payload, record->payload_size, separator) &&
	       query_matches(search->query, text_string(&search->text));
}

static bool judge_entry(struct search *search, const struct record *entry, uint64_t position)
{
	const struct function *function = recording_function(search->recording, entry->id);
	uint8_t *verdict = &search->verdicts[entry->id];

	if (*verdict == NOT_ASKED)
		*verdict = (uint8_t)judge_name(search, function);
	return *verdict == MATCHES || values_match(search, entry, ", ") ||
	       judge_line(search, function, position);
}

/* Whether the values in `text` match when they stand between two texts. */
static bool matches_between(struct search *search, const char *name, const char *before,
			    const char *after)
{
	if (!search->text.count)
		return false;
	search->line.count = 0;
	text_printf(&search->line, "%s%s%s%s", name, before, text_string(&search->text), after);
	return query_matches(search->query, text_string(&search->line));
}

static bool judge(struct search *search, const struct record *record, uint64_t position)
{
	if (record->kind == RECORD_ENTRY)
		return judge_entry(search, record, position);
	if (search->wants_entries_only)
		return false;
	if (record->kind != RECORD_EVENT)
		return values_match(search, record, ", ") ||
		       (strchr(search->query->text, '=') && matches_between(search, "", " = ", ""));

	const struct event_type *event = recording_event(search->recording, record->id);

	return event->role != EVENT_CALLSITE && event->role != EVENT_COUNTS &&
	       (query_matches(search->query, event->name) || values_match(search, record, " ") ||
		matches_between(search, event->name, " (", ")"));
}

/* Entries and exits alternate at random, so the usual case takes no branch on which it is. */
static inline bool may_match(const struct search *search, const struct record *record)
{
	uint32_t is_entry = record->kind == RECORD_ENTRY;

	return (is_entry & (search->verdicts[record->id & -is_entry] != DIFFERS)) |
	       (record->kind == RECORD_EVENT) | (record->payload_size > 0);
}

/* Returns how many match, up to `most`, and sets `found` to the last of those. */
static uint64_t scan(struct search *search, struct position_reader *reader, uint64_t first,
		     uint64_t end, uint64_t most, struct record_place *found)
{
	struct position_batch batch;
	uint64_t count = 0;

	position_reader_seek(reader, search->task, first);
	while (first < end && position_reader_read(reader, ANY_DEPTH, &batch)) {
		for (size_t i = 0; i < batch.count && batch.position + i < end; i++) {
			if (!may_match(search, &batch.records[i]) ||
			    !judge(search, &batch.records[i], batch.position + i))
				continue;
			*found = (struct record_place){ search->task, batch.position + i };
			if (++count == most)
				return count;
		}
		first = batch.position + batch.count;
	}
	return count;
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
	if (scan(search, reader, first, end, search->backwards ? UINT64_MAX : 1, found))
		return SEARCH_FOUND;
	go_to_next_chunk(search);
	return SEARCH_RUNNING;
}

bool search_count_step(struct search *search, struct position_reader *reader)
{
	if (search->chunks_done == search->chunk_count)
		return true;

	const struct task *task = recording_task(search->recording, search->task);
	struct record_place start = { search->task, position_of_chunk(task, search->chunk) }, last;
	uint64_t end = start.position + task->chunks.items[search->chunk].index.records;

	vec_push(&search->counted,
		 { start, scan(search, reader, start.position, end, UINT64_MAX, &last) });
	go_to_next_chunk(search);
	return search->chunks_done == search->chunk_count;
}

uint64_t search_match_count(const struct search *search)
{
	uint64_t count = 0;

	vec_for_each(chunk, &search->counted)
		count += chunk->matches;
	return count;
}

uint64_t search_rank(struct search *search, struct position_reader *reader,
		     struct record_place place)
{
	const struct task *task = recording_task(search->recording, place.task);
	uint64_t first = position_of_chunk(task, chunk_at_position(task, place.position)), rank = 0;
	struct record_place last;

	vec_for_each(chunk, &search->counted) {
		if (chunk->start.task < place.task ||
		    (chunk->start.task == place.task && chunk->start.position < first))
			rank += chunk->matches;
	}
	search->task = place.task;
	return rank + scan(search, reader, first, place.position + 1, UINT64_MAX, &last);
}
