#include "trace/filter/scope_filter.h"

#include "trace/value.h"

struct frame {
	uint64_t entry_time;
	uint32_t function;
	uint32_t levels_left; /* for its callees */
	bool is_selected;     /* it or a caller matches -F, or there is no -F */
	bool is_shown;        /* whenever tracing is on */
	bool was_sent;
	bool is_in_program; /* it or a caller is not the kernel's */
};

struct scope_filter {
	const struct filter_table *table;
	struct filter_switches *switches;
	record_sink *sink;
	void *context;
	VEC(struct frame) frames; /* the first stands for the thread itself */
	size_t settled;           /* among this many frames, each that is shown was sent */
	uint32_t depth;           /* frames sent and not closed */
	size_t muted;             /* how many frames are open from a match of -N on */
	bool is_finished;
	bool is_switched_out, switch_was_sent;
	bool has_callsite;
	struct record callsite; /* it waits for the entry that it describes */
	struct bytes callsite_payload;
};

struct scope_filter *scope_filter_new(const struct filter_rules *rules,
				      struct filter_switches *switches, record_sink *sink,
				      void *context)
{
	const struct filter_table *table = filter_rules_table(rules);
	struct scope_filter *filter = xmalloc(sizeof(*filter));

	*filter = (struct scope_filter){
		.table = table, .switches = switches, .sink = sink, .context = context, .settled = 1
	};
	vec_push(&filter->frames, (struct frame){ .levels_left = table->depth,
						  .is_selected = !(table->flags & ACTION_FILTER),
						  .is_shown = true });
	return filter;
}

void scope_filter_free(struct scope_filter *filter)
{
	if (!filter)
		return;
	vec_free(&filter->frames);
	vec_free(&filter->callsite_payload);
	free(filter);
}

bool scope_filter_hides_callees(const struct scope_filter *filter)
{
	const struct frame *frame = &vec_last(&filter->frames);

	return !filter->has_callsite &&
	       (filter->muted || !frame->is_selected || !frame->levels_left);
}

static inline void send_record(struct scope_filter *filter, struct record record)
{
	record.depth = filter->depth;
	filter->sink(filter->context, &record);
}

/* Opens those of the first `count` frames that began while tracing was off. */
static inline void settle(struct scope_filter *filter, size_t count)
{
	for (; filter->settled < count; filter->settled++) {
		struct frame *frame = &filter->frames.items[filter->settled];

		if (!frame->is_shown || frame->was_sent)
			continue;
		send_record(filter, (struct record){ .time = frame->entry_time,
						     .id = frame->function,
						     .kind = RECORD_ENTRY,
						     .cause = FRAME_INHERITED });
		frame->was_sent = true;
		filter->depth++;
	}
}

static bool compares(const struct condition *condition, uint64_t bits)
{
	int order = condition->is_unsigned ? COMPARE(bits, condition->operand)
					   : COMPARE((int64_t)bits, (int64_t)condition->operand);

	switch (condition->comparison) {
	case COMPARE_EQUAL:
		return order == 0;
	case COMPARE_UNEQUAL:
		return order != 0;
	case COMPARE_AT_MOST:
		return order <= 0;
	case COMPARE_AT_LEAST:
		return order >= 0;
	case COMPARE_LESS:
		return order < 0;
	case COMPARE_GREATER:
		return order > 0;
	default:
		return (bits & condition->operand) != 0;
	}
}

/* One that was captured for the condition is preferred. */
static bool find_argument(const struct record *entry, unsigned number, struct value *out)
{
	struct cursor payload = cursor_over(entry->payload, entry->payload_size);
	struct value value;
	bool found = false;

	while (value_next(&payload, &value)) {
		bool has_bits = value.type != VALUE_UNKNOWN && (value.bits || !value.data);

		if (value.argument == number && has_bits && (!found || value.is_hidden)) {
			*out = value;
			found = true;
		}
	}
	return found;
}

static bool condition_holds(const struct condition *condition, const struct record *entry)
{
	struct value value;

	if (!find_argument(entry, condition->argument, &value))
		return true;

	bool has_sign = value.type == VALUE_GUESSED || value.type == VALUE_SIGNED ||
			value.type == VALUE_CHAR || value.type == VALUE_ENUM;

	value.bits = has_sign ? (uint64_t)value_signed(&value) : value_unsigned(&value);
	if (condition->size)
		value.size = condition->size;
	else if (!condition->is_unsigned)
		value.size = sizeof(value.bits);
	return compares(condition, condition->is_unsigned ? value_unsigned(&value)
							  : (uint64_t)value_signed(&value));
}

/* Applies the actions of a call that is not under -N. False if -N takes it. */
static bool act(struct scope_filter *filter, const struct function_rule *rule,
		const struct record *entry, struct frame *frame)
{
	uint32_t flags = rule->flags;

	if ((flags & ACTION_CONDITION) && !condition_holds(&rule->actions->condition, entry))
		flags &= ~(ACTION_FILTER | ACTION_NOTRACE);
	if (flags & ACTION_NOTRACE)
		return false;
	if (flags & ACTION_FILTER) {
		frame->is_selected = true;
		frame->levels_left = filter->table->depth;
	}
	if (!frame->is_selected)
		return true;
	if (flags & ACTION_DEPTH)
		frame->levels_left = rule->actions->depth;
	if ((flags & (ACTION_TRACE_ON | ACTION_TRACE_OFF)) && entry->cause == FRAME_NORMAL)
		filter_switch(filter->switches, flags & ACTION_TRACE_ON, entry->time);
	return true;
}

static inline bool is_hidden(const struct scope_filter *filter, const struct function_rule *rule,
			     const struct frame *frame)
{
	if (unlikely(rule->is_kernel) && filter->table->hides_outer_kernel && !frame->is_in_program)
		return true;
	return filter_hides_function(filter->table, rule);
}

static inline void enter(struct scope_filter *filter, const struct record *record,
			 bool has_callsite)
{
	const struct function_rule *rule = filter_rule_of(filter->table, record->id);
	struct frame frame = vec_last(&filter->frames);

	if (unlikely(rule->flags & ACTION_FINISH) && record->cause == FRAME_NORMAL) {
		filter_finish(filter->switches, record->time);
		filter->is_finished = true;
	}
	if (filter->muted || (rule->flags && !act(filter, rule, record, &frame))) {
		filter->muted++;
		return;
	}
	frame.entry_time = record->time;
	frame.function = record->id;
	frame.is_in_program |= !rule->is_kernel;
	frame.is_shown = frame.is_selected && frame.levels_left && !is_hidden(filter, rule, &frame);
	frame.levels_left -= frame.is_shown;
	frame.was_sent = frame.is_shown && filter_is_on_at(filter->switches, record->time);
	vec_push(&filter->frames, frame);
	if (!frame.was_sent)
		return;
	settle(filter, filter->frames.count);
	if (has_callsite)
		send_record(filter, filter->callsite);
	send_record(filter, *record);
	filter->depth++;
}

static inline void leave(struct scope_filter *filter, const struct record *record)
{
	const struct frame *frame = &vec_last(&filter->frames);

	if (filter->muted || unlikely(filter->frames.count == 1)) {
		filter->muted -= filter->muted > 0;
		return;
	}
	if (frame->is_shown && filter_is_on_at(filter->switches, record->time)) {
		settle(filter, filter->frames.count);
		filter->depth--;
		send_record(filter, *record);
	} else if (frame->was_sent) {
		filter->depth--;
		send_record(filter, (struct record){ .time = record->time,
						     .id = record->id,
						     .kind = RECORD_EXIT,
						     .cause = FRAME_INHERITED });
	}
	filter->frames.count--;
	filter->settled = MIN(filter->settled, filter->frames.count);
}

/* An event is shown where a call would be. What read= asks for does not count as a level. */
static bool shows_event(struct scope_filter *filter, const struct record *record,
			enum event_role role)
{
	const struct frame *frame = &vec_last(&filter->frames);
	bool was_asked_for = role == EVENT_IN_CALL && frame->is_shown &&
			     (filter_rule_of(filter->table, frame->function)->flags & ACTION_READ);
	bool shows = !filter->muted && frame->is_selected &&
		     (frame->levels_left || was_asked_for || role == EVENT_SAMPLE) &&
		     filter_is_on_at(filter->switches, record->time);

	if (role == EVENT_SYNC)
		return filter_is_on_at(filter->switches, record->time);
	if (role == EVENT_SWITCH_IN && filter->is_switched_out)
		shows = filter->switch_was_sent;
	if (event_is_switch(role)) {
		filter->is_switched_out = role != EVENT_SWITCH_IN;
		filter->switch_was_sent = shows;
	}
	return shows;
}

static void take_event(struct scope_filter *filter, const struct record *record)
{
	enum event_role role = filter_role_of(filter->table, record->id);

	if (record->kind == RECORD_EVENT && role == EVENT_CALLSITE) {
		filter->callsite_payload.count = 0;
		bytes_add(&filter->callsite_payload, record->payload, record->payload_size);
		filter->callsite = *record;
		filter->callsite.payload = filter->callsite_payload.items;
		filter->has_callsite = true;
	} else if (record->kind == RECORD_LOST || shows_event(filter, record, role)) {
		settle(filter, filter->frames.count);
		send_record(filter, *record);
	}
}

/*
 * Counts open no frame, since that could keep a call that would otherwise be dropped. A frame or a
 * call site that is still to be sent has an earlier time, so the counts take that time too.
 */
static void take_counts(struct scope_filter *filter, struct record counts)
{
	if (!filter_is_on_at(filter->switches, counts.time))
		return;
	if (filter->has_callsite)
		counts.time = filter->callsite.time;
	for (size_t i = filter->settled; i < filter->frames.count; i++) {
		const struct frame *frame = &filter->frames.items[i];

		if (frame->is_shown && !frame->was_sent)
			counts.time = MIN(counts.time, frame->entry_time);
	}
	send_record(filter, counts);
}

void scope_filter_take(void *context, const struct record *record)
{
	struct scope_filter *filter = context;
	bool has_callsite = filter->has_callsite;

	if (unlikely(filter->is_finished || filter_is_finished_at(filter->switches, record->time)))
		return;
	if (unlikely(record->kind == RECORD_SWITCH))
		return filter_switch(filter->switches,
				     filter_rule_of(filter->table, record->id)->flags &
					     ACTION_TRACE_ON,
				     record->time);
	if (unlikely(filter_is_counts(filter->table, record)))
		return take_counts(filter, *record);
	filter->has_callsite = false;
	if (record->kind == RECORD_ENTRY)
		enter(filter, record, has_callsite);
	else if (record->kind == RECORD_EXIT)
		leave(filter, record);
	else
		take_event(filter, record);
}
