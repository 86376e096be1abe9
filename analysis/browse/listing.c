#include "analysis/browse/listing.h"

#include "utils/map.h"

#define BATCHES_IN_STEP 256
#define SHORTEST_RUN 3
#define LARGE_SHARE 64 /* a part is large from one in this many of the time or the records */

/* How many small parts in a row are listed one by one. An opened group shows more. */
#define PLAIN_IN_CALL 200
#define PLAIN_IN_GROUP 1000

#define SUBGROUPS 32
#define SMALLEST_SUBGROUP 100
#define MOST_LOOPS 16

struct listing {
	struct span whole;
	uint32_t depth;
	uint64_t next, end;                /* positions */
	const struct recording *recording; /* during a step */
	struct spans *out;                 /* likewise */

	struct span call; /* the current call, if is_open */

	struct span run, run_start[SHORTEST_RUN - 1];

	struct spans small; /* held back until it is known how many they are */
	bool is_grouping;
	struct span group;
	size_t group_parts;
	struct map group_functions;
	size_t parts_since_new_function;
	unsigned loops;
};

struct listing *listing_new(const struct span *whole)
{
	struct listing *listing = xcalloc(1, sizeof(*listing));
	bool is_call = whole->kind == SPAN_CALL;

	listing->whole = *whole;
	listing->depth = whole->depth + is_call;
	listing->next = whole->first + is_call;
	listing->end = whole->last + (!is_call || whole->is_open);
	return listing;
}

void listing_free(struct listing *listing)
{
	if (!listing)
		return;
	vec_free(&listing->small);
	map_free(&listing->group_functions);
	free(listing);
}

double listing_progress(const struct listing *listing)
{
	uint64_t first = listing->whole.first;

	return (double)(MIN(listing->next, listing->end) - first) / (double)(listing->end - first);
}

static uint64_t records_in(const struct span *span)
{
	return span->last - span->first + 1;
}

static void extend(struct span *group, const struct span *part, enum span_kind kind)
{
	group->kind = (uint8_t)kind;
	group->last = part->last;
	group->end_time = part->end_time;
	group->total += part->total;
	group->longest = MAX(group->longest, part->longest);
	group->count += part->count;
	group->is_open = part->is_open;
}

static void close_group(struct listing *listing)
{
	if (listing->group_parts)
		vec_push(listing->out, listing->group);
	listing->group_parts = 0;
	map_free(&listing->group_functions);
}

static bool is_new_to_group(const struct listing *listing, const struct span *part)
{
	/* A context switch may occur in any loop, so it never counts as a new function. */
	return part->count && !recording_is_stand_in(listing->recording, part->id) &&
	       !map_find(&listing->group_functions, part->id);
}

static void add_to_group(struct listing *listing, const struct span *part)
{
	struct span *group = &listing->group;

	if (listing->group_parts++)
		extend(group, part, listing->whole.kind == SPAN_RUN ? SPAN_RUN : SPAN_MIX);
	else
		*group = *part;
	listing->parts_since_new_function++;
	if (is_new_to_group(listing, part)) {
		map_insert(&listing->group_functions, part->id);
		if (group->function_count < SPAN_NAMED_FUNCTIONS)
			group->functions[group->function_count] = part->id;
		group->function_count++;
		listing->parts_since_new_function = 0;
	}
	if (span_is_group(&listing->whole) && listing->group_parts >= SMALLEST_SUBGROUP &&
	    records_in(group) >= records_in(&listing->whole) / SUBGROUPS)
		close_group(listing);
}

static void end_stretch(struct listing *listing)
{
	close_group(listing);
	vec_for_each(part, &listing->small)
		vec_push(listing->out, *part);
	listing->small.count = 0;
	listing->is_grouping = false;
}

static bool comes_again(const struct spans *parts, size_t index)
{
	for (size_t i = index + 1; i < parts->count; i++) {
		if (parts->items[i].id == parts->items[index].id)
			return true;
	}
	return false;
}

/* What comes before a loop stays out of it. */
static void start_grouping(struct listing *listing)
{
	const struct spans *small = &listing->small;
	size_t i = 0;

	for (; i < small->count / 2 && !comes_again(small, i); i++)
		vec_push(listing->out, small->items[i]);
	for (; i < small->count; i++)
		add_to_group(listing, &small->items[i]);
	listing->small.count = 0;
	listing->is_grouping = true;
	listing->loops++;
}

static bool is_large(const struct span *part, const struct span *whole)
{
	return part->total > (whole->end_time - whole->start_time) / LARGE_SHARE ||
	       records_in(part) > records_in(whole) / LARGE_SHARE;
}

/* After the same few functions for a long time, a new one is taken for the end of a loop. */
static bool ends_loop(const struct listing *listing, const struct span *part)
{
	return listing->is_grouping && listing->group_parts && listing->loops < MOST_LOOPS &&
	       !span_is_group(&listing->whole) &&
	       listing->parts_since_new_function >= PLAIN_IN_CALL / 2 &&
	       is_new_to_group(listing, part);
}

static void take_part(struct listing *listing, const struct span *part)
{
	size_t most_plain = span_is_group(&listing->whole) ? PLAIN_IN_GROUP : PLAIN_IN_CALL;

	if (is_large(part, &listing->whole)) {
		end_stretch(listing);
		vec_push(listing->out, *part);
		return;
	}
	if (ends_loop(listing, part))
		end_stretch(listing);
	if (listing->is_grouping) {
		add_to_group(listing, part);
		return;
	}
	vec_push(&listing->small, *part);
	if (listing->small.count > most_plain)
		start_grouping(listing);
}

static void end_run(struct listing *listing)
{
	if (listing->run.count >= SHORTEST_RUN) {
		take_part(listing, &listing->run);
	} else {
		for (size_t i = 0; i < listing->run.count; i++)
			take_part(listing, &listing->run_start[i]);
	}
	listing->run.count = 0;
}

static void take_call(struct listing *listing, const struct span *call)
{
	struct span *run = &listing->run;

	if (listing->whole.kind == SPAN_RUN) {
		take_part(listing, call);
		return;
	}
	if (run->count && run->id != call->id)
		end_run(listing);
	if (run->count < SHORTEST_RUN - 1)
		listing->run_start[run->count] = *call;
	if (run->count)
		extend(run, call, SPAN_RUN);
	else
		*run = *call;
}

static void take_record(struct listing *listing, uint64_t position, const struct record *record)
{
	struct span *call = &listing->call;

	if (call->is_open) {
		span_close(call, position, record);
		take_call(listing, call);
		call->is_open = false;
	}
	if (record->kind == RECORD_EXIT ||
	    (record->kind == RECORD_EVENT &&
	     recording_event(listing->recording, record->id)->role == EVENT_CALLSITE))
		return;
	*call = span_begin(listing->whole.task, position, record);
	if (record->kind != RECORD_ENTRY) {
		end_run(listing);
		take_part(listing, call);
	}
}

static void finish(struct listing *listing)
{
	if (listing->call.is_open) {
		span_leave_open(&listing->call, &listing->whole);
		take_call(listing, &listing->call);
	}
	end_run(listing);
	end_stretch(listing);
}

bool listing_step(struct listing *listing, struct position_reader *reader, struct spans *out)
{
	const uint32_t depth = listing->depth;
	struct position_batch batch;

	listing->recording = position_reader_recording(reader);
	listing->out = out;
	position_reader_seek(reader, listing->whole.task, listing->next);
	for (int turn = 0; turn < BATCHES_IN_STEP; turn++) {
		if (listing->next >= listing->end || !position_reader_read(reader, depth, &batch) ||
		    batch.position >= listing->end) {
			finish(listing);
			return false;
		}

		size_t count = MIN(batch.count, listing->end - batch.position);

		for (size_t i = 0; i < count; i++) {
			if (batch.records[i].depth <= depth)
				take_record(listing, batch.position + i, &batch.records[i]);
			else if (batch.records[i].depth == COUNTS_DEPTH)
				listing->call.counts_events++;
		}
		listing->next = batch.position + count;
	}
	return true;
}
