#include "trace/lane.h"

#include "trace/lane_plain.h"
#include "trace/value.h"
#include "utils/text.h"

void walker_init(struct walker *walker, const struct recording *recording,
		 const struct walk_options *options, bool merges)
{
	*walker = (struct walker){ .recording = recording, .options = options };
	walker->losses.has_shown_none = true;
	if (options->compensates && !options->of_samples)
		walker->cost = options->cost;
	if (options->rules && !filter_rules_keep_all(options->rules))
		walker->switches = filter_switches_new(options->rules);
	walker->namesakes = xcalloc(recording->catalog.functions.count, sizeof(uint32_t));
	for (uint32_t id = 0; id < recording->catalog.functions.count; id++)
		walker->namesakes[id] =
			recording->is_uftrace ? id : recording_function(recording, id)->namesake;
	if (!merges)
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

static inline uint64_t *open_count(struct lane *lane, uint32_t function)
{
	struct walker *walker = lane->walker;

	function = walker->namesakes[function];
	if (likely(walker->open_counts))
		return &walker->open_counts[function];
	return map_insert(&walker->merged_open_counts, (uint64_t)lane->task.id << 32 | function);
}

static inline void deliver(struct lane *lane, enum step_kind kind)
{
	struct walker *walker = lane->walker;

	lane->step.kind = kind;
	walker->losses.has_shown_none &= !lane->is_live || kind != STEP_ENTRY;
	if (likely(lane->is_live && !walker->is_stopped))
		walker->is_stopped = !walker->visit(walker->context, &lane->step);
}

static inline void describe(struct lane *lane, const struct record *record)
{
	struct step *step = &lane->step;

	step->time = record->time;
	step->id = step->place = record->id;
	step->cause = record->cause;
	step->payload = record->payload;
	step->payload_size = record->payload_size;
	step->depth = (uint32_t)lane->shown.count;
}

static inline uint32_t current_mark(const struct lane *lane)
{
	return lane->shown.count ? vec_last(&lane->shown).mark : 0;
}

static inline void show_entry(struct lane *lane, const struct record *entry)
{
	describe(lane, entry);
	vec_push(&lane->shown,
		 { entry->time, entry->id, current_mark(lane), (uint32_t)lane->frames.count - 1,
		   entry->cause, .is_recursive = (*open_count(lane, entry->id))++ > 0 });
	lane->step.frame = &vec_last(&lane->shown);
	lane->step.is_call = entry->cause == FRAME_NORMAL;
	deliver(lane, STEP_ENTRY);
}

static void defer_exit(struct lane *lane)
{
	struct joint *joint = &vec_last(&lane->joints);

	joint->is_shown = true;
	joint->step = lane->step;
	joint->step.kind = STEP_EXIT;
	joint->step.payload_size = 0;
	joint->frame = *lane->step.frame;
}

static inline void show_exit(struct lane *lane, const struct record *exit)
{
	struct step *step = &lane->step;
	struct walk_frame *frame = &lane->shown.items[--lane->shown.count];

	describe(lane, exit);
	--*open_count(lane, frame->function);
	step->frame = frame;
	step->is_timed = true;
	step->is_call = frame->cause == FRAME_NORMAL;
	if (unlikely(lane->walker->recording->is_uftrace)) {
		/* uftrace counts returns, and nothing of a frame whose return it did not see. */
		step->is_call = step->is_timed = exit->cause != FRAME_INHERITED;
		if (vec_last(&lane->frames).is_stated)
			step->place = lane->stated.place;
	}
	if (unlikely(lane->frames.count <= lane->earlier_frames))
		defer_exit(lane);
	else
		deliver(lane, STEP_EXIT);
}

static void show_switch(struct lane *lane, const struct record *event, enum step_kind kind)
{
	struct step *step = &lane->step;

	describe(lane, event);
	step->event = event->id;
	step->id = step->place = lane->off_cpu.frame.function;
	step->frame = &lane->off_cpu.frame;
	step->is_switch = step->is_call = step->is_timed = true;
	deliver(lane, kind);
	step->is_switch = false;
}

static bool is_muted(const struct lane *lane, enum event_role role)
{
	const struct walk_options *options = lane->walker->options;

	if (role == EVENT_SWITCH_IN && lane->off_cpu.is_muted)
		return true;
	return options->no_events || (options->no_switches && event_is_switch(role)) ||
	       (options->no_preemptions && role == EVENT_PREEMPTED);
}

static void show_event(struct lane *lane, const struct record *event)
{
	enum event_role role = recording_event(lane->walker->recording, event->id)->role;

	if (role == EVENT_SAMPLE && lane->walker->options->of_samples) {
		describe(lane, event);
		deliver(lane, STEP_SAMPLE);
		return;
	}
	if (role == EVENT_SAMPLE ||
	    (!lane->frames.count && !lane->walker->options->outside_events &&
	     role != EVENT_EXTERNAL && role != EVENT_CALLSITE)) {
		lane->last_time = lane->step.previous_time;
		return;
	}
	describe(lane, event);
	if (is_muted(lane, role)) {
		lane->off_cpu.is_muted = event_is_switch(role) && role != EVENT_SWITCH_IN;
		deliver(lane, STEP_MUTED);
	} else if (event_leaves_cpu(role)) {
		lane->off_cpu.is_shown = true;
		lane->off_cpu.frame.mark = current_mark(lane);
		show_switch(lane, event, STEP_ENTRY);
	} else if (role == EVENT_SWITCH_IN && lane->off_cpu.is_shown) {
		lane->off_cpu.is_shown = false;
		show_switch(lane, event, STEP_EXIT);
	} else {
		deliver(lane, STEP_EVENT);
	}
}

/* A record_sink for what passes the gate. */
static inline void show(void *context, const struct record *record)
{
	struct lane *lane = context;

	if (record->kind == RECORD_ENTRY) {
		show_entry(lane, record);
	} else if (record->kind == RECORD_EXIT) {
		show_exit(lane, record);
	} else if (record->kind == RECORD_EVENT) {
		show_event(lane, record);
	} else {
		lane->walker->losses.lost_records += lane->is_live ? record->id : 0;
		describe(lane, record);
		deliver(lane, STEP_LOST);
	}
}

static inline void take_entry(struct lane *lane, const struct record *entry)
{
	vec_push(&lane->frames,
		 { .start_time = entry->time, .function = entry->id, .cause = entry->cause });
	if (unlikely(entry->cause == FRAME_INHERITED) && lane->walker->recording->is_uftrace &&
	    entry->payload_size == sizeof(lane->stated)) {
		memcpy(&lane->stated, entry->payload, sizeof(lane->stated));
		vec_last(&lane->frames).is_stated = true;
		if (lane->frames.count == 1 && lane->task.unseen_depth)
			lane->task.unseen_depth--;
	}
	lane->step.recorded_depth = entry->depth + lane->task.unseen_depth;
	if (lane->gate)
		gate_take(lane->gate, entry);
	else
		show_entry(lane, entry);
}

static inline void take_exit(struct lane *lane, const struct record *exit)
{
	struct timed_frame *frame = &vec_last(&lane->frames);
	struct timed_frame *caller = lane->frames.count > 1 ? frame - 1 : NULL;

	if (unlikely(lane->walker->recording->is_uftrace)) {
		if (exit->cause == FRAME_INHERITED)
			caller = NULL;
		if (frame->is_stated) {
			frame->start_time = exit->time - lane->stated.total;
			frame->callee_time = lane->stated.total - lane->stated.self;
		}
	}
	if (unlikely(lane->frames.count <= lane->earlier_frames)) {
		vec_push(&lane->joints, { .part = *frame, .exit_time = exit->time });
	} else {
		lane->step.times = timed_frame_close(frame, exit->time, caller, lane->walker->cost);
		if (!caller && lane->is_live)
			lane->walker->losses.removed_ns += lane->step.times.total_removed;
	}
	if (lane->gate)
		gate_take(lane->gate, exit);
	else
		show_exit(lane, exit);
	lane->frames.count--;
	lane->earlier_frames = MIN(lane->earlier_frames, lane->frames.count);
}

/* A stretch off the CPU lasts until the task's next record, which should be the switch in. */
static void end_stretch(struct lane *lane, uint64_t time, bool is_switch_in)
{
	uint64_t length = time - lane->off_cpu.frame.entry_time;

	lane->off_cpu.is_open = false;
	lane->step.times =
		(struct call_times){ .total = length, .self = length, .off_cpu = length };
	if (lane->frames.count) {
		vec_last(&lane->frames).callee_time += length;
		vec_last(&lane->frames).off_cpu += length;
	}
	if (lane->off_cpu.is_shown && !is_switch_in) {
		struct record end = { .time = time,
				      .id = lane->step.event,
				      .cause = FRAME_INHERITED };

		lane->off_cpu.is_shown = false;
		show_switch(lane, &end, STEP_EXIT);
	}
}

static void note_event(struct lane *lane, const struct record *event, enum event_role role)
{
	const struct recording *recording = lane->walker->recording;
	struct cursor payload = cursor_over(event->payload, event->payload_size);
	struct value value;
	bool has_value = value_next(&payload, &value);

	if (event_is_switch(role) && has_value)
		lane->task.cpu = (int)MIN(value.bits, INT16_MAX);
	if (role == EVENT_TASK_NAME && has_value) {
		lane->name.count = 0;
		bytes_add(&lane->name, value.data, value.data_size);
		lane->task.name = text_string(&lane->name);
	}
	if (event_leaves_cpu(role)) {
		lane->off_cpu.is_open = true;
		lane->off_cpu.frame = (struct walk_frame){
			.entry_time = event->time,
			.function = recording_stand_in_for(recording, role),
		};
	}
}

/* The frames that are open as the lane goes live count from here, or are an earlier piece's. */
static void go_live(struct lane *lane, uint64_t time)
{
	struct step *step = &lane->step;

	lane->is_live = true;
	lane->earlier_frames = lane->is_later_piece ? lane->frames.count : 0;
	step->previous_time = 0;
	vec_for_each(frame, &lane->frames) {
		frame->start_time = time;
		frame->callee_time = frame->off_cpu = frame->removed = frame->owed = 0;
	}
	vec_for_each(frame, &lane->shown) {
		describe(lane, &(struct record){ time, frame->function, .cause = FRAME_INHERITED });
		step->depth = step->recorded_depth = (uint32_t)(frame - lane->shown.items);
		step->frame = frame;
		step->is_call = !lane->is_later_piece && frame->cause == FRAME_NORMAL;
		frame->mark = step->depth ? frame[-1].mark : 0;
		deliver(lane, STEP_ENTRY);
	}
	lane->off_cpu.is_open &= !lane->walker->recording->is_uftrace;
	lane->off_cpu.is_shown &= lane->off_cpu.is_open;
	lane->off_cpu.frame.entry_time = time;
	lane->off_cpu.frame.mark = current_mark(lane);
	if (lane->off_cpu.is_shown)
		show_switch(lane, &(struct record){ time, step->event, .cause = FRAME_INHERITED },
			    STEP_ENTRY);
}

/* uftrace starts a range at its first record, and a later piece goes on from the one before. */
static uint64_t live_from(const struct lane *lane, const struct record *first)
{
	return lane->is_later_piece || lane->walker->recording->is_uftrace
		       ? first->time
		       : lane->walker->options->from;
}

static void take_any(struct lane *lane, const struct record *record)
{
	enum event_role role = record->kind == RECORD_EVENT
				       ? recording_event(lane->walker->recording, record->id)->role
				       : EVENT_IN_CALL;

	if (lane->opening_entries)
		lane->opening_entries--;
	else if (!lane->is_live && record->time >= lane->walker->options->from)
		go_live(lane, live_from(lane, record));
	lane->step.recorded_depth = record->depth + lane->task.unseen_depth;
	if (lane->off_cpu.is_open)
		end_stretch(lane, record->time, role == EVENT_SWITCH_IN);
	if (record->kind == RECORD_ENTRY) {
		take_entry(lane, record);
	} else if (record->kind == RECORD_EXIT) {
		take_exit(lane, record);
	} else {
		note_event(lane, record, role);
		lane->step.kind = STEP_STILL_OPEN;
		if (lane->gate)
			gate_take(lane->gate, record);
		else
			show(lane, record);
		/* In uftrace's replay, even an event that the filter drops keeps two lines apart.
		 */
		if (lane->step.kind == STEP_STILL_OPEN && role == EVENT_IN_CALL &&
		    lane->walker->recording->is_uftrace) {
			describe(lane, record);
			deliver(lane, STEP_MUTED);
		}
	}
}

static void take_word_of_sieve(struct lane *lane, const struct record *record)
{
	if (record->kind == RECORD_SWITCH)
		gate_take(lane->gate, record);
	else if (lane->frames.count)
		vec_last(&lane->frames).owed +=
			(uint64_t)record->id * call_cost_whole(lane->walker->cost) / 2;
}

/* What most steps have in common: nothing filters them, and nothing is known but their times. */
static bool is_plain(const struct lane *lane)
{
	return lane->is_live && lane->frames.count && !lane->gate && !lane->off_cpu.is_open &&
	       lane->walker->open_counts && !lane->task.unseen_depth && !lane->walker->is_stopped;
}

PLAIN_LOOP(take_plain, lane->walker->visit)

__attribute__((flatten)) size_t lane_take(struct lane *lane, const struct record *records,
					  size_t count, uint64_t limit)
{
	const struct record *record = records, *end = records + count;
	const struct walk_options *options = lane->walker->options;
	plain_loop *plain =
		options->plain_loop && !options->of_samples ? options->plain_loop : take_plain;

	for (; record < end; record++) {
		if (is_plain(lane))
			record += plain(lane, record, (size_t)(end - record), limit);
		if (record == end || record->time > limit)
			break;
		if (unlikely(record->kind >= RECORD_DROPPED)) {
			take_word_of_sieve(lane, record);
			continue;
		}
		lane->step.previous_time = lane->last_time;
		lane->last_time = record->time;
		if (unlikely(!lane->is_live || lane->off_cpu.is_open ||
			     record->kind > RECORD_EXIT)) {
			take_any(lane, record);
		} else if (record->kind == RECORD_ENTRY) {
			take_entry(lane, record);
		} else {
			lane->step.recorded_depth = record->depth + lane->task.unseen_depth;
			take_exit(lane, record);
		}
	}
	return (size_t)(record - records);
}

void lane_pause(struct lane *lane, uint64_t time)
{
	if (lane->off_cpu.is_open)
		end_stretch(lane, time, false);
}

static void list_open_frames(struct lane *lane)
{
	for (size_t depth = lane->frames.count; depth-- > 0;) {
		const struct timed_frame *frame = &lane->frames.items[depth];

		describe(lane, &(struct record){ lane->last_time, frame->function,
						 .cause = frame->cause });
		lane->step.depth = lane->step.recorded_depth = (uint32_t)depth;
		deliver(lane, STEP_STILL_OPEN);
	}
}

void lane_finish(struct lane *lane)
{
	const struct walk_options *options = lane->walker->options;
	const struct task *task = recording_task(lane->walker->recording, lane->task.id);
	uint64_t end = options->ends_at_last_record ? 0 : task->end_time;

	if (options->until && !options->ends_at_last_record && task->chunks.count)
		end = MIN(MAX(end, vec_last(&task->chunks).index.last_time), options->until);
	end = MAX(end, lane->last_time);
	/* The range lies within one call. */
	if (!lane->is_live && end >= options->from && !lane->walker->recording->is_uftrace)
		go_live(lane, lane->is_later_piece ? lane->last_time : options->from);
	if (options->lists_open_frames) {
		list_open_frames(lane);
		return;
	}
	lane->step.is_unfinished = true;
	lane_pause(lane, end);
	while (lane->frames.count) {
		struct record exit = { end, vec_last(&lane->frames).function,
				       (uint32_t)lane->frames.count - 1, .kind = RECORD_EXIT };

		if (lane->walker->recording->is_uftrace && task->successor != NO_TASK)
			exit.cause = FRAME_INHERITED;
		lane->step.recorded_depth = exit.depth;
		take_exit(lane, &exit);
	}
}

void lane_init(struct lane *lane, struct walker *walker, uint32_t task, bool is_later_piece,
	       size_t opening_depth)
{
	const struct task *facts = recording_task(walker->recording, task);

	*lane = (struct lane){
		.walker = walker,
		.task = { task, .cpu = -1, facts->unseen_depth, facts->first_name },
		.step = { .task = &lane->task, .lane = lane },
		.is_later_piece = is_later_piece,
		.opening_entries = is_later_piece ? opening_depth : 0,
	};
	if (walker->switches)
		lane->gate = gate_new(walker->options->rules, walker->switches, show, lane);
}

void lane_free(struct lane *lane)
{
	vec_for_each(frame, &lane->shown)
		--*open_count(lane, frame->function);
	gate_free(take_pointer(lane->gate));
	vec_free(&lane->frames);
	vec_free(&lane->shown);
	vec_free(&lane->joints);
	vec_free(&lane->name);
}

uint32_t step_open_function(const struct step *step, size_t index)
{
	return step->lane->frames.items[index].function;
}
