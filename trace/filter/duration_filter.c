#include "trace/filter/duration_filter.h"

#include "trace/counts.h"
#include "utils/bytes.h"
#include "utils/map.h"

/* Beyond this, the events of calls that are still undecided are counted as lost. */
#define MOST_HELD_EVENTS 16384

/* Beyond this, the counts events of such calls are added up into one. They are never lost. */
#define MOST_HELD_COUNTS 4096

#define SWITCHING_ACTIONS (ACTION_TRACE_ON | ACTION_TRACE_OFF)

struct frame {
	uint64_t entry_time;
	uint64_t least_time, least_size;
	size_t first_held;
	bool is_wanted; /* if it is long enough: -C names it, or there is no -C */
	bool is_absent; /* as if never traced; the fields above describe its caller */
};

struct held {
	struct record record;
	size_t payload_at;
	bool outlives_call;
	uint64_t drops; /* just before it */
};

struct duration_filter {
	const struct filter_table *table;
	record_sink *sink;
	void *context;
	VEC(struct frame) frames; /* the first stands for the thread itself */
	size_t kept;              /* how many frames, from the first, have been passed on */
	VEC(struct held) held;
	struct bytes payloads;
	size_t outliving_end; /* no held record from here on outlives its call */
	/* held[undecided] is an event whose fate the next record, other than counts, decides. */
	bool awaits_entry, awaits_switch_in;
	size_t undecided;
	size_t held_counts;          /* how many of the held records are counts events */
	struct map summed_calls;     /* by function, of the counts beyond MOST_HELD_COUNTS */
	struct record summed_counts; /* the last of those events */
	bool tells_of_drops;
	uint64_t drops; /* of entries and exits, since the last record that was held or passed on */
};

bool duration_filter_is_needed(const struct filter_rules *rules)
{
	const struct filter_table *table = filter_rules_table(rules);

	return table->time_ns || table->size || table->drops_library_calls ||
	       table->drops_switches || (table->flags & (ACTION_TIME | ACTION_SIZE));
}

struct duration_filter *duration_filter_new(const struct filter_rules *rules, record_sink *sink,
					    void *context)
{
	const struct filter_table *table = filter_rules_table(rules);
	struct duration_filter *filter = xmalloc(sizeof(*filter));

	*filter = (struct duration_filter){
		.table = table, .sink = sink, .context = context, .kept = 1
	};
	vec_push(&filter->frames,
		 (struct frame){ .least_time = table->time_ns, .least_size = table->size });
	return filter;
}

void duration_filter_free(struct duration_filter *filter)
{
	if (!filter)
		return;
	vec_free(&filter->frames);
	vec_free(&filter->held);
	vec_free(&filter->payloads);
	map_free(&filter->summed_calls);
	free(filter);
}

void duration_filter_tell_of_drops(struct duration_filter *filter)
{
	filter->tells_of_drops = true;
}

void duration_filter_add_drops(struct duration_filter *filter, uint64_t count)
{
	filter->drops += count;
}

static inline void tell_drops(struct duration_filter *filter, uint64_t drops, uint64_t time)
{
	if (drops && filter->tells_of_drops)
		filter->sink(filter->context,
			     &(struct record){ time, (uint32_t)MIN(drops, UINT32_MAX),
					       .kind = RECORD_DROPPED });
}

static inline void pass_on(struct duration_filter *filter, const struct record *record)
{
	tell_drops(filter, filter->drops, record->time);
	filter->drops = 0;
	filter->sink(filter->context, record);
}

static inline void hold(struct duration_filter *filter, const struct record *record,
			bool outlives_call)
{
	vec_push(&filter->held,
		 (struct held){ *record, filter->payloads.count, outlives_call, filter->drops });
	filter->drops = 0;
	if (record->payload_size)
		bytes_add(&filter->payloads, record->payload, record->payload_size);
	if (outlives_call)
		filter->outliving_end = filter->held.count;
}

/* The sum follows the held records. */
static void release_summed_counts(struct duration_filter *filter)
{
	auto_vec struct bytes counts = {}, payload = {};
	struct record event = filter->summed_counts;

	map_for_each(entry, &filter->summed_calls)
		counts_add(&counts, (struct function_count){ (uint32_t)entry->key, entry->value });
	counts_make_payload(&counts, &payload);
	event.time = MAX(event.time, vec_last(&filter->held).record.time);
	event.payload = payload.items;
	event.payload_size = (uint32_t)payload.count;
	filter->sink(filter->context, &event);
	map_free(&filter->summed_calls);
}

/* Every open call is kept. */
static inline void release(struct duration_filter *filter)
{
	vec_for_each(held, &filter->held) {
		if (held->record.payload_size)
			held->record.payload = filter->payloads.items + held->payload_at;
		tell_drops(filter, held->drops, held->record.time);
		filter->sink(filter->context, &held->record);
	}
	if (unlikely(filter->summed_calls.count))
		release_summed_counts(filter);
	filter->held.count = filter->payloads.count = 0;
	filter->outliving_end = filter->held_counts = 0;
	filter->kept = filter->frames.count;
}

static inline void drop_held_from(struct duration_filter *filter, size_t first)
{
	struct held *held = filter->held.items;
	size_t end = filter->outliving_end;

	for (size_t i = first; filter->tells_of_drops && i < filter->held.count; i++) {
		filter->drops += held[i].drops;
		held[i].drops = 0;
	}
	filter->held.count = first;
	filter->payloads.count = held[first].payload_at;
	for (size_t i = first; i < end; i++) {
		if (!held[i].outlives_call)
			continue;
		if (held[i].record.payload_size)
			memmove(filter->payloads.items + filter->payloads.count,
				filter->payloads.items + held[i].payload_at,
				held[i].record.payload_size);
		held[i].payload_at = filter->payloads.count;
		filter->payloads.count += held[i].record.payload_size;
		held[filter->held.count++] = held[i];
	}
	filter->outliving_end = MIN(end, filter->held.count);
}

static inline bool has_qualified(const struct frame *frame, uint64_t time)
{
	return frame->is_wanted && time - frame->entry_time >= frame->least_time;
}

/*
 * The scope filter must know of a call that switches tracing, however short it is. With -F or -N it
 * must know its callers too, so all are kept.
 */
static bool must_keep(struct duration_filter *filter, uint32_t actions, const struct record *entry)
{
	struct record change = { entry->time, entry->id, .kind = RECORD_SWITCH };

	if (!(actions & SWITCHING_ACTIONS) || entry->cause != FRAME_NORMAL)
		return actions & (ACTION_TRACE | ACTION_FINISH);
	if (filter->table->flags & (ACTION_FILTER | ACTION_NOTRACE))
		return true;

	/* Within its instant it keeps its place. From the next, all threads must hear at once. */
	if (filter->held.count && vec_last(&filter->held).record.time == entry->time)
		hold(filter, &change, true);
	else
		filter->sink(filter->context, &change);
	change.time++;
	filter->sink(filter->context, &change);
	return actions & (ACTION_TRACE | ACTION_FINISH);
}

static inline void enter(struct duration_filter *filter, const struct record *record,
			 bool has_callsite)
{
	const struct function_rule *rule = filter_rule_of(filter->table, record->id);
	struct frame frame = vec_last(&filter->frames);

	if (unlikely(rule->flags & ACTION_SIZE))
		frame.least_size = rule->actions->size;
	frame.is_absent = rule->is_unwanted_library_call || rule->size < frame.least_size;
	if (frame.is_absent) {
		if (has_callsite)
			drop_held_from(filter, filter->undecided);
		filter->kept += filter->kept == filter->frames.count;
		vec_push(&filter->frames, frame);
		return;
	}
	if (unlikely(rule->flags & ACTION_TIME))
		frame.least_time = rule->actions->time_ns;
	frame.entry_time = record->time;
	frame.first_held = has_callsite ? filter->undecided : filter->held.count;
	frame.is_wanted = (rule->flags & ACTION_CALLER) || !(filter->table->flags & ACTION_CALLER);
	vec_push(&filter->frames, frame);
	/* A return without a call in uftrace's data has no length, but shapes what follows. */
	if ((rule->flags && must_keep(filter, rule->flags, record)) ||
	    (record->payload_size && record->cause == FRAME_INHERITED) ||
	    has_qualified(&frame, record->time)) {
		release(filter);
		pass_on(filter, record);
	} else {
		hold(filter, record, false);
	}
}

static inline void pop_frame(struct duration_filter *filter)
{
	const struct frame *frame = &filter->frames.items[--filter->frames.count];

	if (filter->kept > filter->frames.count)
		filter->kept = filter->frames.count;
	else if (!frame->is_absent)
		drop_held_from(filter, frame->first_held);
	if (filter->held.count && filter->kept == filter->frames.count)
		release(filter);
}

static inline void leave(struct duration_filter *filter, const struct record *record)
{
	const struct frame *frame = &vec_last(&filter->frames);

	if (unlikely(filter->frames.count == 1))
		return;
	if (!frame->is_absent &&
	    (filter->kept == filter->frames.count || has_qualified(frame, record->time))) {
		release(filter);
		pass_on(filter, record);
	} else {
		filter->drops += 2;
	}
	pop_frame(filter);
}

/* What the innermost call holds need wait no longer if the call is sure to be kept. */
static void release_if_kept(struct duration_filter *filter, uint64_t time)
{
	if (filter->kept == filter->frames.count || has_qualified(&vec_last(&filter->frames), time))
		release(filter);
}

static void hold_event(struct duration_filter *filter, const struct record *record,
		       bool outlives_call)
{
	size_t undecided_calls = filter->frames.count - filter->kept;
	uint32_t count = record->kind == RECORD_LOST ? record->id : 1;

	if (filter->held.count < MOST_HELD_EVENTS + undecided_calls + filter->held_counts) {
		hold(filter, record, outlives_call);
		return;
	}

	struct held *last = &vec_last(&filter->held);

	if (last->record.kind != RECORD_LOST) {
		hold(filter, &(struct record){ .time = record->time, .kind = RECORD_LOST }, false);
		last = &vec_last(&filter->held);
	}
	last->record.id += MIN(count, UINT32_MAX - last->record.id);
	last->outlives_call |= outlives_call;
	filter->outliving_end = filter->held.count;
}

/* A switch out and in again is as a call: kept or dropped whole, by its length. */
static void take_switch(struct duration_filter *filter, const struct record *record, bool ends_pair)
{
	uint64_t least_time = vec_last(&filter->frames).least_time;

	if (filter->table->drops_switches)
		return;
	if (filter_role_of(filter->table, record->id) != EVENT_SWITCH_IN) {
		filter->undecided = filter->held.count;
		hold(filter, record, false);
		filter->awaits_switch_in = true;
	} else if (!ends_pair) {
		if (!least_time)
			hold_event(filter, record, false);
		release_if_kept(filter, record->time);
	} else if (record->time - filter->held.items[filter->undecided].record.time >= least_time) {
		hold(filter, record, false);
		release(filter);
	} else {
		drop_held_from(filter, filter->undecided);
	}
}

static void take_event(struct duration_filter *filter, const struct record *record,
		       bool follows_switch_out)
{
	enum event_role role = record->kind == RECORD_LOST
				       ? EVENT_EXTERNAL
				       : filter_role_of(filter->table, record->id);

	if (role == EVENT_CALLSITE) {
		filter->undecided = filter->held.count;
		hold(filter, record, false);
		filter->awaits_entry = true;
	} else if (event_is_switch(role)) {
		take_switch(filter, record, follows_switch_out);
	} else {
		release_if_kept(filter, record->time);
		hold_event(filter, record, role != EVENT_IN_CALL);
		release_if_kept(filter, record->time);
	}
}

static void sum_counts(struct duration_filter *filter, const struct record *record)
{
	struct cursor counts = counts_of(cursor_over(record->payload, record->payload_size));

	for (struct function_count count; counts_next(&counts, &count);) {
		uint64_t *calls = map_insert(&filter->summed_calls, count.function);

		*calls = counts_sum(*calls, count.calls);
	}
	filter->summed_counts = *record;
}

/* Counts belong to no call and decide nothing. They are held only to keep the order of time. */
static void take_counts(struct duration_filter *filter, const struct record *record)
{
	if (filter->held_counts < MOST_HELD_COUNTS) {
		hold(filter, record, true);
		filter->held_counts++;
	} else {
		sum_counts(filter, record);
	}
	if (!filter->awaits_entry && !filter->awaits_switch_in)
		release_if_kept(filter, record->time);
}

static void take_after_waiting(struct duration_filter *filter, const struct record *record)
{
	bool has_callsite = filter->awaits_entry;
	bool follows_switch_out = filter->awaits_switch_in;

	if (filter_is_counts(filter->table, record))
		return take_counts(filter, record);
	filter->awaits_entry = filter->awaits_switch_in = false;
	if (has_callsite && record->kind != RECORD_ENTRY)
		drop_held_from(filter, filter->undecided);
	if (record->kind == RECORD_ENTRY)
		enter(filter, record, has_callsite);
	else if (record->kind == RECORD_EXIT)
		leave(filter, record);
	else
		take_event(filter, record, follows_switch_out);
}

void duration_filter_take(struct duration_filter *filter, const struct record *records,
			  size_t count)
{
	for (const struct record *record = records; record < records + count; record++) {
		if (unlikely(filter->awaits_entry || filter->awaits_switch_in ||
			     record->kind > RECORD_EXIT))
			take_after_waiting(filter, record);
		else if (record->kind == RECORD_ENTRY)
			enter(filter, record, false);
		else
			leave(filter, record);
	}
}

uint64_t duration_filter_droppable_ns(const struct duration_filter *filter)
{
	const struct frame *frame = &vec_last(&filter->frames);

	if (filter->awaits_entry || filter->awaits_switch_in)
		return 0;
	return filter->table->flags & ACTION_CALLER ? UINT64_MAX : frame->least_time;
}

void duration_filter_flush(struct duration_filter *filter)
{
	if (filter->awaits_entry)
		drop_held_from(filter, filter->undecided);
	filter->awaits_entry = filter->awaits_switch_in = false;
	while (filter->frames.count > filter->kept && !vec_last(&filter->frames).is_wanted)
		pop_frame(filter);
	release(filter);
}
