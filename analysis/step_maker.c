#include "analysis/step_maker.h"

#include "analysis/counted_calls.h"
#include "analysis/step_maker_plain.h"
#include "trace/filter/counts_filter.h"
#include "trace/value.h"
#include "utils/text.h"

static uint32_t namesake_of(const struct recording *recording, uint32_t id)
{
	return recording->conventions.walk.ignores_namesakes
		       ? id
		       : recording_function(recording, id)->namesake;
}

void walker_init(struct walker *walker, const struct recording *recording,
		 const struct walk_options *options, bool merges)
{
	*walker = (struct walker){ .recording = recording, .options = options };
	walker->losses.has_shown_none = true;
	if (options->compensates && !options->of_samples)
		walker->cost = options->cost;
	if (options->rules && !filter_rules_keep_all(options->rules))
		walker->switches = filter_switches_new(options->rules);
	if (merges)
		return;
	walker->namesakes = xcalloc(recording->catalog.functions.count, sizeof(uint32_t));
	for (uint32_t id = 0; id < recording->catalog.functions.count; id++)
		walker->namesakes[id] = namesake_of(recording, id);
	walker->open_counts = xcalloc(recording->catalog.functions.count, sizeof(uint64_t));
}

void walker_free(struct walker *walker)
{
	if (walker->switches)
		filter_switches_free(walker->switches);
	free(walker->namesakes);
	free(walker->open_counts);
	map_free(&walker->merged_open_counts);
}

static inline const struct conventions *conventions_of(const struct step_maker *maker)
{
	return &maker->walker->recording->conventions;
}

static inline uint64_t *open_count(struct step_maker *maker, uint32_t function)
{
	struct walker *walker = maker->walker;

	if (likely(walker->open_counts))
		return &walker->open_counts[walker->namesakes[function]];
	return map_insert(&walker->merged_open_counts,
			  (uint64_t)maker->task.id << 32 |
				  namesake_of(walker->recording, function));
}

static inline void deliver(struct step_maker *maker, enum step_kind kind)
{
	struct walker *walker = maker->walker;

	maker->step.kind = kind;
	walker->losses.has_shown_none &= !maker->is_in_range || kind != STEP_ENTRY;
	if (likely(maker->is_in_range && !walker->is_stopped))
		walker->is_stopped = !walker->visit(walker->context, &maker->step);
}

static inline void describe(struct step_maker *maker, const struct record *record)
{
	struct step *step = &maker->step;

	step->time = record->time;
	step->id = step->place = record->id;
	step->cause = record->cause;
	step->payload = record->payload;
	step->payload_size = record->payload_size;
	step->depth = (uint32_t)maker->shown.count;
}

static inline uint32_t current_mark(const struct step_maker *maker)
{
	return maker->shown.count ? vec_last(&maker->shown).mark : 0;
}

static inline void show_entry(struct step_maker *maker, const struct record *entry)
{
	describe(maker, entry);
	vec_push(&maker->shown,
		 { entry->time, entry->id, current_mark(maker), (uint32_t)maker->frames.count - 1,
		   entry->cause, .is_recursive = (*open_count(maker, entry->id))++ > 0 });
	maker->step.frame = &vec_last(&maker->shown);
	maker->step.is_call = entry->cause == FRAME_NORMAL;
	deliver(maker, STEP_ENTRY);
}

static void defer_exit(struct step_maker *maker)
{
	struct spanning_frame *spanning = &vec_last(&maker->spanning_frames);

	spanning->is_shown = true;
	spanning->step = maker->step;
	spanning->step.kind = STEP_EXIT;
	spanning->step.payload_size = 0;
	spanning->frame = *maker->step.frame;
}

static inline void show_exit(struct step_maker *maker, const struct record *exit)
{
	struct step *step = &maker->step;
	struct walk_frame *frame = &maker->shown.items[--maker->shown.count];

	describe(maker, exit);
	--*open_count(maker, frame->function);
	step->frame = frame;
	step->is_timed = true;
	step->is_call = frame->cause == FRAME_NORMAL;
	if (unlikely(conventions_of(maker)->walk.counts_returns))
		step->is_call = step->is_timed = exit->cause != FRAME_INHERITED;
	if (unlikely(vec_last(&maker->frames).is_stated))
		step->place = maker->stated.place;
	if (unlikely(maker->frames.count <= maker->earlier_frames))
		defer_exit(maker);
	else
		deliver(maker, STEP_EXIT);
}

static void show_switch(struct step_maker *maker, const struct record *event, enum step_kind kind)
{
	struct step *step = &maker->step;

	describe(maker, event);
	step->event = event->id;
	step->id = step->place = maker->off_cpu.frame.function;
	step->frame = &maker->off_cpu.frame;
	step->is_switch = step->is_call = step->is_timed = true;
	deliver(maker, kind);
	step->is_switch = false;
}

static bool is_muted(const struct step_maker *maker, enum event_role role)
{
	const struct walk_options *options = maker->walker->options;

	if (role == EVENT_LOOKUP || (role == EVENT_SWITCH_IN && maker->off_cpu.is_muted))
		return true;
	return options->no_events || (options->no_switches && event_is_switch(role)) ||
	       (options->no_preemptions && role == EVENT_PREEMPTED);
}

static void show_counts(struct step_maker *maker, const struct record *event)
{
	struct walker *walker = maker->walker;
	const struct filter_rules *rules = walker->options->rules;
	struct walk_losses *losses = &walker->losses;
	struct cursor counts = counted_calls_of(event);

	for (struct function_count count; counted_calls_next(walker->recording, &counts, &count);) {
		enum counts_verdict verdict =
			rules ? counts_filter_judge(rules, count.function) : COUNTS_KEPT;

		if (verdict == COUNTS_UNDECIDABLE)
			losses->undecidable_calls =
				counts_sum(losses->undecidable_calls, count.calls);
		if (verdict != COUNTS_KEPT)
			continue;
		describe(maker, &(struct record){ event->time, .id = count.function });
		maker->step.counted_calls = count.calls;
		losses->has_shown_none = false;
		deliver(maker, STEP_COUNTED);
	}
}

static void show_event(struct step_maker *maker, const struct record *event)
{
	enum event_role role = recording_event(maker->walker->recording, event->id)->role;

	if (role == EVENT_COUNTS)
		return show_counts(maker, event);
	if (role == EVENT_SAMPLE && maker->walker->options->of_samples) {
		describe(maker, event);
		maker->walker->losses.has_shown_none &= !maker->is_in_range;
		deliver(maker, STEP_SAMPLE);
		return;
	}
	if (role == EVENT_SAMPLE ||
	    (role == EVENT_SYNC && !maker->walker->options->wants_sync_events) ||
	    (!maker->frames.count && !maker->walker->options->outside_events &&
	     role != EVENT_EXTERNAL && role != EVENT_CALLSITE)) {
		maker->last_time = maker->step.previous_time;
		return;
	}
	describe(maker, event);
	if (is_muted(maker, role)) {
		maker->off_cpu.is_muted = event_is_switch(role) && role != EVENT_SWITCH_IN;
		deliver(maker, STEP_MUTED);
	} else if (event_leaves_cpu(role)) {
		maker->off_cpu.is_shown = true;
		maker->off_cpu.frame.mark = current_mark(maker);
		show_switch(maker, event, STEP_ENTRY);
	} else if (role == EVENT_SWITCH_IN && maker->off_cpu.is_shown) {
		maker->off_cpu.is_shown = false;
		show_switch(maker, event, STEP_EXIT);
	} else {
		deliver(maker, STEP_EVENT);
	}
}

/* A record_sink for what passes the scope filter. */
static inline void show(void *context, const struct record *record)
{
	struct step_maker *maker = context;

	if (record->kind == RECORD_ENTRY) {
		show_entry(maker, record);
	} else if (record->kind == RECORD_EXIT) {
		show_exit(maker, record);
	} else if (record->kind == RECORD_EVENT) {
		show_event(maker, record);
	} else {
		maker->walker->losses.lost_records += maker->is_in_range ? record->id : 0;
		describe(maker, record);
		deliver(maker, STEP_LOST);
	}
}

static inline void take_entry(struct step_maker *maker, const struct record *entry)
{
	vec_push(&maker->frames,
		 { .start_time = entry->time, .function = entry->id, .cause = entry->cause });
	if (unlikely(entry->cause == FRAME_INHERITED) &&
	    conventions_of(maker)->walk.adds_inherited_entries &&
	    entry->payload_size == sizeof(maker->stated)) {
		memcpy(&maker->stated, entry->payload, sizeof(maker->stated));
		vec_last(&maker->frames).is_stated = true;
		if (maker->frames.count == 1 && maker->task.unseen_depth)
			maker->task.unseen_depth--;
	}
	maker->step.recorded_depth = entry->depth + maker->task.unseen_depth;
	if (maker->scope_filter)
		scope_filter_take(maker->scope_filter, entry);
	else
		show_entry(maker, entry);
}

static inline void take_exit(struct step_maker *maker, const struct record *exit)
{
	struct timed_frame *frame = &vec_last(&maker->frames);
	struct timed_frame *caller = maker->frames.count > 1 ? frame - 1 : NULL;

	if (unlikely(exit->cause == FRAME_INHERITED) && conventions_of(maker)->walk.counts_returns)
		caller = NULL;
	if (unlikely(frame->is_stated)) {
		frame->start_time = exit->time - maker->stated.total;
		frame->callee_time = maker->stated.total - maker->stated.self;
	}
	if (unlikely(maker->frames.count <= maker->earlier_frames)) {
		vec_push(&maker->spanning_frames, { .part = *frame, .exit_time = exit->time });
	} else {
		maker->step.times =
			timed_frame_close(frame, exit->time, caller, maker->walker->cost);
		if (!caller && maker->is_in_range)
			maker->walker->losses.removed_ns += maker->step.times.total_removed;
	}
	if (maker->scope_filter)
		scope_filter_take(maker->scope_filter, exit);
	else
		show_exit(maker, exit);
	maker->frames.count--;
	maker->earlier_frames = MIN(maker->earlier_frames, maker->frames.count);
}

/* A stretch off the CPU lasts until the task's next record, which should be the switch in. */
static void end_stretch(struct step_maker *maker, uint64_t time, bool is_switch_in)
{
	uint64_t length = time - maker->off_cpu.frame.entry_time;

	maker->off_cpu.is_open = false;
	maker->step.times =
		(struct call_times){ .total = length, .self = length, .off_cpu = length };
	if (maker->frames.count) {
		struct timed_frame *frame = &vec_last(&maker->frames);

		/* A lookup is the tracer's own cost, and is always taken out. */
		frame->callee_time += length;
		*(maker->off_cpu.is_lookup ? &frame->removed : &frame->off_cpu) += length;
	}
	if (maker->off_cpu.is_shown && !is_switch_in) {
		struct record end = { .time = time,
				      .id = maker->step.event,
				      .cause = FRAME_INHERITED };

		maker->off_cpu.is_shown = false;
		show_switch(maker, &end, STEP_EXIT);
	}
}

static void note_event(struct step_maker *maker, const struct record *event, enum event_role role)
{
	const struct recording *recording = maker->walker->recording;
	struct cursor payload = cursor_over(event->payload, event->payload_size);
	struct value value;
	bool has_value = value_next(&payload, &value);

	if (event_is_switch(role) && has_value)
		maker->task.cpu = (int)MIN(value.bits, INT16_MAX);
	if (role == EVENT_TASK_NAME && has_value) {
		maker->name.count = 0;
		bytes_add(&maker->name, value.data, value.data_size);
		maker->task.name = text_string(&maker->name);
	}
	if (event_leaves_cpu(role)) {
		maker->off_cpu.is_open = true;
		maker->off_cpu.is_lookup = role == EVENT_LOOKUP;
		maker->off_cpu.frame = (struct walk_frame){
			.entry_time = event->time,
			.function = recording_stand_in_for(recording, role),
		};
	}
}

/* Frames that are open at this point count from `time`, unless an earlier piece began them. */
static void enter_range(struct step_maker *maker, uint64_t time)
{
	struct step *step = &maker->step;

	maker->is_in_range = true;
	maker->earlier_frames = maker->is_later_piece ? maker->frames.count : 0;
	step->previous_time = 0;
	vec_for_each(frame, &maker->frames) {
		frame->start_time = time;
		frame->callee_time = frame->off_cpu = frame->removed = frame->owed = 0;
	}
	vec_for_each(frame, &maker->shown) {
		describe(maker,
			 &(struct record){ time, frame->function, .cause = FRAME_INHERITED });
		step->depth = step->recorded_depth = (uint32_t)(frame - maker->shown.items);
		step->frame = frame;
		step->is_call = !maker->is_later_piece && frame->cause == FRAME_NORMAL;
		frame->mark = step->depth ? frame[-1].mark : 0;
		deliver(maker, STEP_ENTRY);
	}
	maker->off_cpu.is_open &= !conventions_of(maker)->walk.starts_range_at_record;
	maker->off_cpu.is_shown &= maker->off_cpu.is_open;
	maker->off_cpu.frame.entry_time = time;
	maker->off_cpu.frame.mark = current_mark(maker);
	if (maker->off_cpu.is_shown)
		show_switch(maker, &(struct record){ time, step->event, .cause = FRAME_INHERITED },
			    STEP_ENTRY);
}

/* When the open frames start to count. A later piece goes on where the one before ended. */
static uint64_t range_start(const struct step_maker *maker, const struct record *first)
{
	return maker->is_later_piece || conventions_of(maker)->walk.starts_range_at_record
		       ? first->time
		       : maker->walker->options->from;
}

/* The recorder writes counts at any moment, so they must not change the other steps. */
static void take_counts(struct step_maker *maker, const struct record *event)
{
	const struct walk_options *options = maker->walker->options;

	maker->last_time = maker->step.previous_time;
	maker->last_counts_time = event->time;
	if (!options->wants_counted_calls || options->of_samples || !maker->is_in_range)
		return;
	if (maker->scope_filter)
		scope_filter_take(maker->scope_filter, event);
	else
		show_counts(maker, event);
}

static void take_any(struct step_maker *maker, const struct record *record)
{
	enum event_role role = record->kind == RECORD_EVENT
				       ? recording_event(maker->walker->recording, record->id)->role
				       : EVENT_IN_CALL;

	if (maker->initial_entries)
		maker->initial_entries--;
	else if (!maker->is_in_range && record->time >= maker->walker->options->from)
		enter_range(maker, range_start(maker, record));
	maker->step.recorded_depth = record->depth + maker->task.unseen_depth;
	if (role == EVENT_COUNTS)
		return take_counts(maker, record);
	if (maker->off_cpu.is_open)
		end_stretch(maker, record->time, role == EVENT_SWITCH_IN);
	if (record->kind == RECORD_ENTRY) {
		take_entry(maker, record);
	} else if (record->kind == RECORD_EXIT) {
		take_exit(maker, record);
	} else {
		note_event(maker, record, role);
		maker->step.kind = STEP_STILL_OPEN;
		if (maker->scope_filter)
			scope_filter_take(maker->scope_filter, record);
		else
			show(maker, record);
		/* The kind is unchanged if the filter dropped the event. */
		if (maker->step.kind == STEP_STILL_OPEN && role == EVENT_IN_CALL &&
		    conventions_of(maker)->replay.splits_at_hidden_events) {
			describe(maker, record);
			deliver(maker, STEP_MUTED);
		}
	}
}

static void take_filter_record(struct step_maker *maker, const struct record *record)
{
	if (record->kind == RECORD_SWITCH)
		scope_filter_take(maker->scope_filter, record);
	else if (maker->frames.count)
		vec_last(&maker->frames).owed +=
			(uint64_t)record->id * call_cost_whole(maker->walker->cost) / 2;
}

/* Whether the plain loop may run: no filter applies, and no special state is pending. */
static bool is_plain(const struct step_maker *maker)
{
	return maker->is_in_range && maker->frames.count && !maker->scope_filter &&
	       !maker->off_cpu.is_open && maker->walker->open_counts && !maker->task.unseen_depth &&
	       !maker->walker->is_stopped;
}

PLAIN_LOOP(take_plain, maker->walker->visit)

__attribute__((flatten)) size_t step_maker_take(struct step_maker *maker,
						const struct record *records, size_t count,
						uint64_t limit)
{
	const struct record *record = records, *end = records + count;
	const struct walk_options *options = maker->walker->options;
	plain_loop *plain =
		options->plain_loop && !options->of_samples ? options->plain_loop : take_plain;

	for (; record < end; record++) {
		if (is_plain(maker))
			record += plain(maker, record, (size_t)(end - record), limit);
		if (record == end || record->time > limit)
			break;
		if (unlikely(record->kind >= RECORD_DROPPED)) {
			take_filter_record(maker, record);
			continue;
		}
		maker->step.previous_time = maker->last_time;
		maker->last_time = record->time;
		if (unlikely(!maker->is_in_range || maker->off_cpu.is_open ||
			     record->kind > RECORD_EXIT)) {
			take_any(maker, record);
		} else if (record->kind == RECORD_ENTRY) {
			take_entry(maker, record);
		} else {
			maker->step.recorded_depth = record->depth + maker->task.unseen_depth;
			take_exit(maker, record);
		}
	}
	return (size_t)(record - records);
}

void step_maker_pause(struct step_maker *maker, uint64_t time)
{
	if (maker->off_cpu.is_open)
		end_stretch(maker, time, false);
}

static void list_open_frames(struct step_maker *maker)
{
	for (size_t depth = maker->frames.count; depth-- > 0;) {
		const struct timed_frame *frame = &maker->frames.items[depth];

		describe(maker, &(struct record){ maker->last_time, frame->function,
						  .cause = frame->cause });
		maker->step.depth = maker->step.recorded_depth = (uint32_t)depth;
		deliver(maker, STEP_STILL_OPEN);
	}
}

void step_maker_finish(struct step_maker *maker)
{
	const struct walk_options *options = maker->walker->options;
	const struct task *task = recording_task(maker->walker->recording, maker->task.id);
	uint64_t end = options->ends_at_last_record ? 0 : task->end_time;

	if (options->until && !options->ends_at_last_record && task->chunks.count)
		end = MIN(MAX(end, vec_last(&task->chunks).index.last_time), options->until);
	end = MAX(end, MAX(maker->last_time, maker->last_counts_time));
	/* The range lies within one call. */
	if (!maker->is_in_range && end >= options->from &&
	    !conventions_of(maker)->walk.starts_range_at_record)
		enter_range(maker, maker->is_later_piece ? maker->last_time : options->from);
	if (options->lists_open_frames) {
		list_open_frames(maker);
		return;
	}
	maker->step.is_unfinished = true;
	step_maker_pause(maker, end);
	while (maker->frames.count) {
		struct record exit = { end, vec_last(&maker->frames).function,
				       (uint32_t)maker->frames.count - 1, .kind = RECORD_EXIT };

		if (conventions_of(maker)->walk.counts_returns && task->successor != NO_TASK)
			exit.cause = FRAME_INHERITED;
		maker->step.recorded_depth = exit.depth;
		take_exit(maker, &exit);
	}
}

void step_maker_init(struct step_maker *maker, struct walker *walker, uint32_t task,
		     bool is_later_piece, size_t initial_depth)
{
	const struct task *facts = recording_task(walker->recording, task);

	*maker = (struct step_maker){
		.walker = walker,
		.task = { task, .cpu = -1, facts->unseen_depth, facts->first_name },
		.step = { .task = &maker->task, .maker = maker },
		.is_later_piece = is_later_piece,
		.initial_entries = is_later_piece ? initial_depth : 0,
	};
	if (walker->switches)
		maker->scope_filter =
			scope_filter_new(walker->options->rules, walker->switches, show, maker);
}

void step_maker_free(struct step_maker *maker)
{
	vec_for_each(frame, &maker->shown)
		--*open_count(maker, frame->function);
	scope_filter_free(take_pointer(maker->scope_filter));
	vec_free(&maker->frames);
	vec_free(&maker->shown);
	vec_free(&maker->spanning_frames);
	vec_free(&maker->name);
}

uint32_t step_open_function(const struct step *step, size_t index)
{
	return step->maker->frames.items[index].function;
}
