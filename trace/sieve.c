#include "trace/sieve.h"

#include "utils/bytes.h"

/* Beyond this, the events of calls that are still undecided are counted as lost. */
#define MOST_HELD_EVENTS 16384

#define SWITCHING_ACTIONS (ACTION_TRACE_ON | ACTION_TRACE_OFF)

struct frame {
	uint64_t entry_time;
	uint64_t least_time, least_size;
	size_t first_held;
	uint32_t function;
	bool is_wanted; /* if it is long enough: -C names it, or there is no -C */
	bool is_absent; /* as if never traced; the fields above describe its caller */
};

struct held {
	struct record record;
	size_t payload_at;
	bool outlives_call;
	uint64_t drops; /* just before it */
};

struct sieve {
	const struct filter_table *table;
	record_sink *sink;
	void *context;
	VEC(struct frame) frames; /* the first stands for the thread itself */
	size_t kept;              /* how many frames, from the first, have been passed on */
	VEC(struct held) held;
	struct bytes payloads;
	size_t outliving_end; /* no held record from here on outlives its call */
	/* The last held record is an event whose fate the next record decides. */
	bool awaits_entry, awaits_switch_in;
	bool tells_of_drops;
	uint64_t drops; /* of entries and exits, since the last record that was held or passed on */
};

bool sieve_is_needed(const struct filter_rules *rules)
{
	const struct filter_table *table = filter_rules_table(rules);

	return table->time_ns || table->size || table->drops_library_calls ||
	       table->drops_switches || (table->flags & (ACTION_TIME | ACTION_SIZE));
}

struct sieve *sieve_new(const struct filter_rules *rules, record_sink *sink, void *context)
{
	const struct filter_table *table = filter_rules_table(rules);
	struct sieve *sieve = xmalloc(sizeof(*sieve));

	*sieve = (struct sieve){ .table = table, .sink = sink, .context = context, .kept = 1 };
	vec_push(&sieve->frames,
		 (struct frame){ .least_time = table->time_ns, .least_size = table->size });
	return sieve;
}

void sieve_free(struct sieve *sieve)
{
	if (!sieve)
		return;
	vec_free(&sieve->frames);
	vec_free(&sieve->held);
	vec_free(&sieve->payloads);
	free(sieve);
}

void sieve_tell_of_drops(struct sieve *sieve)
{
	sieve->tells_of_drops = true;
}

void sieve_add_drops(struct sieve *sieve, uint64_t count)
{
	sieve->drops += count;
}

static inline void tell_drops(struct sieve *sieve, uint64_t drops, uint64_t time)
{
	if (drops && sieve->tells_of_drops)
		sieve->sink(sieve->context,
			    &(struct record){ time, (uint32_t)MIN(drops, UINT32_MAX),
					      .kind = RECORD_DROPPED });
}

static inline void pass_on(struct sieve *sieve, const struct record *record)
{
	tell_drops(sieve, sieve->drops, record->time);
	sieve->drops = 0;
	sieve->sink(sieve->context, record);
}

static inline void hold(struct sieve *sieve, const struct record *record, bool outlives_call)
{
	vec_push(&sieve->held,
		 (struct held){ *record, sieve->payloads.count, outlives_call, sieve->drops });
	sieve->drops = 0;
	if (record->payload_size)
		bytes_add(&sieve->payloads, record->payload, record->payload_size);
	if (outlives_call)
		sieve->outliving_end = sieve->held.count;
}

/* Every open call is kept. */
static inline void release(struct sieve *sieve)
{
	vec_for_each(held, &sieve->held) {
		if (held->record.payload_size)
			held->record.payload = sieve->payloads.items + held->payload_at;
		tell_drops(sieve, held->drops, held->record.time);
		sieve->sink(sieve->context, &held->record);
	}
	sieve->held.count = sieve->payloads.count = sieve->outliving_end = 0;
	sieve->kept = sieve->frames.count;
}

static inline void drop_held_from(struct sieve *sieve, size_t first)
{
	struct held *held = sieve->held.items;
	size_t end = sieve->outliving_end;

	for (size_t i = first; sieve->tells_of_drops && i < sieve->held.count; i++) {
		sieve->drops += held[i].drops;
		held[i].drops = 0;
	}
	sieve->held.count = first;
	sieve->payloads.count = held[first].payload_at;
	for (size_t i = first; i < end; i++) {
		if (!held[i].outlives_call)
			continue;
		if (held[i].record.payload_size)
			memmove(sieve->payloads.items + sieve->payloads.count,
				sieve->payloads.items + held[i].payload_at,
				held[i].record.payload_size);
		held[i].payload_at = sieve->payloads.count;
		sieve->payloads.count += held[i].record.payload_size;
		held[sieve->held.count++] = held[i];
	}
	sieve->outliving_end = MIN(end, sieve->held.count);
}

static inline bool has_qualified(const struct frame *frame, uint64_t time)
{
	return frame->is_wanted && time - frame->entry_time >= frame->least_time;
}

/*
 * The gate must know of a call that switches tracing, however short it is. With -F or -N it must
 * know its callers too, so all are kept.
 */
static bool must_keep(struct sieve *sieve, uint32_t actions, const struct record *entry)
{
	struct record change = { entry->time, entry->id, .kind = RECORD_SWITCH };

	if (!(actions & SWITCHING_ACTIONS) || entry->cause != FRAME_NORMAL)
		return actions & (ACTION_TRACE | ACTION_FINISH);
	if (sieve->table->flags & (ACTION_FILTER | ACTION_NOTRACE))
		return true;

	/* Within its instant it keeps its place. From the next, all threads must hear at once. */
	if (sieve->held.count && vec_last(&sieve->held).record.time == entry->time)
		hold(sieve, &change, true);
	else
		sieve->sink(sieve->context, &change);
	change.time++;
	sieve->sink(sieve->context, &change);
	return actions & (ACTION_TRACE | ACTION_FINISH);
}

static inline void enter(struct sieve *sieve, const struct record *record, bool has_callsite)
{
	const struct function_rule *rule = filter_rule_of(sieve->table, record->id);
	struct frame frame = vec_last(&sieve->frames);

	frame.function = record->id;
	if (unlikely(rule->flags & ACTION_SIZE))
		frame.least_size = rule->actions->size;
	frame.is_absent = rule->is_unwanted_library_call || rule->size < frame.least_size;
	if (frame.is_absent) {
		if (has_callsite)
			drop_held_from(sieve, sieve->held.count - 1);
		sieve->kept += sieve->kept == sieve->frames.count;
		vec_push(&sieve->frames, frame);
		return;
	}
	if (unlikely(rule->flags & ACTION_TIME))
		frame.least_time = rule->actions->time_ns;
	frame.entry_time = record->time;
	frame.first_held = sieve->held.count - has_callsite;
	frame.is_wanted = (rule->flags & ACTION_CALLER) || !(sieve->table->flags & ACTION_CALLER);
	vec_push(&sieve->frames, frame);
	/* A return without a call in uftrace's data has no length, but shapes what follows. */
	if ((rule->flags && must_keep(sieve, rule->flags, record)) ||
	    (record->payload_size && record->cause == FRAME_INHERITED) ||
	    has_qualified(&frame, record->time)) {
		release(sieve);
		pass_on(sieve, record);
	} else {
		hold(sieve, record, false);
	}
}

static inline void pop_frame(struct sieve *sieve)
{
	const struct frame *frame = &sieve->frames.items[--sieve->frames.count];

	if (sieve->kept > sieve->frames.count)
		sieve->kept = sieve->frames.count;
	else if (!frame->is_absent)
		drop_held_from(sieve, frame->first_held);
	if (sieve->held.count && sieve->kept == sieve->frames.count)
		release(sieve);
}

static inline void leave(struct sieve *sieve, const struct record *record)
{
	const struct frame *frame = &vec_last(&sieve->frames);

	if (unlikely(sieve->frames.count == 1))
		return;
	if (!frame->is_absent &&
	    (sieve->kept == sieve->frames.count || has_qualified(frame, record->time))) {
		release(sieve);
		pass_on(sieve, record);
	} else {
		sieve->drops += 2;
	}
	pop_frame(sieve);
}

/* What the innermost call holds need wait no longer if the call is sure to be kept. */
static void release_if_kept(struct sieve *sieve, uint64_t time)
{
	if (sieve->kept == sieve->frames.count || has_qualified(&vec_last(&sieve->frames), time))
		release(sieve);
}

static void hold_event(struct sieve *sieve, const struct record *record, bool outlives_call)
{
	size_t undecided_calls = sieve->frames.count - sieve->kept;
	uint32_t count = record->kind == RECORD_LOST ? record->id : 1;

	if (sieve->held.count < MOST_HELD_EVENTS + undecided_calls) {
		hold(sieve, record, outlives_call);
		return;
	}

	struct held *last = &vec_last(&sieve->held);

	if (last->record.kind != RECORD_LOST) {
		hold(sieve, &(struct record){ .time = record->time, .kind = RECORD_LOST }, false);
		last = &vec_last(&sieve->held);
	}
	last->record.id += MIN(count, UINT32_MAX - last->record.id);
	last->outlives_call |= outlives_call;
	sieve->outliving_end = sieve->held.count;
}

/* A switch out and in again is as a call: kept or dropped whole, by its length. */
static void take_switch(struct sieve *sieve, const struct record *record, bool ends_pair)
{
	uint64_t least_time = vec_last(&sieve->frames).least_time;

	if (sieve->table->drops_switches)
		return;
	if (filter_role_of(sieve->table, record->id) != EVENT_SWITCH_IN) {
		hold(sieve, record, false);
		sieve->awaits_switch_in = true;
	} else if (!ends_pair) {
		if (!least_time)
			hold_event(sieve, record, false);
		release_if_kept(sieve, record->time);
	} else if (record->time - vec_last(&sieve->held).record.time >= least_time) {
		hold(sieve, record, false);
		release(sieve);
	} else {
		drop_held_from(sieve, sieve->held.count - 1);
	}
}

static void take_event(struct sieve *sieve, const struct record *record, bool follows_switch_out)
{
	enum event_role role = record->kind == RECORD_LOST
				       ? EVENT_EXTERNAL
				       : filter_role_of(sieve->table, record->id);

	if (role == EVENT_CALLSITE) {
		hold(sieve, record, false);
		sieve->awaits_entry = true;
	} else if (event_is_switch(role)) {
		take_switch(sieve, record, follows_switch_out);
	} else {
		release_if_kept(sieve, record->time);
		hold_event(sieve, record, role != EVENT_IN_CALL);
		release_if_kept(sieve, record->time);
	}
}

static void take_after_waiting(struct sieve *sieve, const struct record *record)
{
	bool has_callsite = sieve->awaits_entry;
	bool follows_switch_out = sieve->awaits_switch_in;

	sieve->awaits_entry = sieve->awaits_switch_in = false;
	if (has_callsite && record->kind != RECORD_ENTRY)
		drop_held_from(sieve, sieve->held.count - 1);
	if (record->kind == RECORD_ENTRY)
		enter(sieve, record, has_callsite);
	else if (record->kind == RECORD_EXIT)
		leave(sieve, record);
	else
		take_event(sieve, record, follows_switch_out);
}

void sieve_feed(struct sieve *sieve, const struct record *records, size_t count)
{
	for (const struct record *record = records; record < records + count; record++) {
		if (unlikely(sieve->awaits_entry || sieve->awaits_switch_in ||
			     record->kind > RECORD_EXIT))
			take_after_waiting(sieve, record);
		else if (record->kind == RECORD_ENTRY)
			enter(sieve, record, false);
		else
			leave(sieve, record);
	}
}

uint64_t sieve_leeway(const struct sieve *sieve)
{
	const struct frame *frame = &vec_last(&sieve->frames);

	if (sieve->awaits_entry || sieve->awaits_switch_in)
		return 0;
	return sieve->table->flags & ACTION_CALLER ? UINT64_MAX : frame->least_time;
}

void sieve_flush(struct sieve *sieve)
{
	if (sieve->awaits_entry)
		drop_held_from(sieve, sieve->held.count - 1);
	sieve->awaits_entry = sieve->awaits_switch_in = false;
	while (sieve->frames.count > sieve->kept && !vec_last(&sieve->frames).is_wanted)
		pop_frame(sieve);
	release(sieve);
}

size_t sieve_open_count(const struct sieve *sieve)
{
	return sieve->frames.count - 1;
}

uint32_t sieve_open_function(const struct sieve *sieve, size_t index)
{
	return sieve->frames.items[index + 1].function;
}
