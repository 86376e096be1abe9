/*
 * step_maker_plain: the step maker's loop for plain calls and returns, which are most records.
 *
 * A visitor that needs speed compiles its own copy with PLAIN_LOOP(). The compiler then leaves out
 * the parts of a step that the visitor does not read. Only files in analysis/ may use it.
 */
#pragma once

#include "analysis/step_maker.h"

/* Returns how many records it took. With no filter, both stacks have the same frames. */
static inline __attribute__((always_inline)) size_t
step_maker_take_plain(struct step_maker *maker, const struct record *records, size_t count,
		      uint64_t limit, step_visitor *visit)
{
	const size_t least_depth = MAX(maker->earlier_frames, 1);
	size_t depth = maker->frames.count, taken = 0;

	vec_reserve(&maker->frames, depth + count);
	vec_reserve(&maker->shown, depth + count);

	struct timed_frame *const frames = maker->frames.items;
	struct walk_frame *const shown = maker->shown.items;
	uint64_t *const open_counts = maker->walker->open_counts;
	const uint32_t *const namesakes = maker->walker->namesakes;
	const struct call_cost cost = maker->walker->cost;
	void *const context = maker->walker->context;
	struct step step = { .time = maker->last_time,
			     .task = &maker->task,
			     .maker = maker,
			     .is_call = true,
			     .is_timed = true };
	bool goes_on = true;

	for (; taken < count && goes_on; taken++) {
		const struct record *record = &records[taken];
		const uint64_t time = record->time;
		const uint32_t id = record->id;

		if (unlikely(record->kind > RECORD_EXIT || record->cause || record->payload_size ||
			     time > limit))
			break;
		step.previous_time = step.time;
		step.time = time;
		step.id = step.place = id;
		if (record->kind == RECORD_ENTRY) {
			frames[depth] = (struct timed_frame){ time, .function = id };
			shown[depth] = (struct walk_frame){
				time, id, shown[depth - 1].mark, (uint32_t)depth,
				.is_recursive = open_counts[namesakes[id]]++ > 0
			};
			step.kind = STEP_ENTRY;
			step.depth = step.recorded_depth = (uint32_t)depth;
			step.frame = &shown[depth++];
			goes_on = visit(context, &step);
		} else {
			if (unlikely(depth <= least_depth || frames[depth - 1].cause))
				break;
			depth--;
			open_counts[namesakes[id]]--;
			step.times =
				timed_frame_close(&frames[depth], time, &frames[depth - 1], cost);
			step.kind = STEP_EXIT;
			step.depth = step.recorded_depth = (uint32_t)depth;
			step.frame = &shown[depth];
			goes_on = visit(context, &step);
		}
	}
	maker->frames.count = maker->shown.count = depth;
	maker->last_time = taken ? records[taken - 1].time : maker->last_time;
	maker->walker->is_stopped = !goes_on;
	return taken;
}

/*
 * For a plain_loop whose visitor cares for nothing up to time `limit`. It drops the calls that both
 * begin and end there, and the events of trace/sync_event.h, and gives `take` the other entries and
 * exits. The times of the frames that were open become wrong. Returns how many records it passed.
 */
static inline size_t step_maker_pass_over(struct step_maker *maker, const struct record *records,
					  size_t count, uint64_t limit, plain_loop *take)
{
	const struct event_type *types = maker->walker->recording->catalog.events.items;
	uint8_t unpaired[UINT8_MAX]; /* indexes: first of exits, then of entries */
	size_t passed = 0, unpaired_count = 0, exit_count = 0;

	for (; passed < MIN(count, sizeof(unpaired)); passed++) {
		const struct record *record = &records[passed];

		if (unlikely(record->kind > RECORD_EXIT || record->cause || record->time > limit)) {
			if (record->kind != RECORD_EVENT || types[record->id].role != EVENT_SYNC ||
			    record->time > limit)
				break;
			continue;
		}

		/* Without branches, since entries and exits alternate unpredictably. */
		size_t is_exit = record->kind == RECORD_EXIT;
		size_t is_paired = is_exit & (unpaired_count > exit_count);

		unpaired[unpaired_count] = (uint8_t)passed;
		exit_count += is_exit - is_paired;
		unpaired_count += 1 - 2 * is_paired;
	}
	for (size_t i = 0; i < unpaired_count; i++)
		if (!take(maker, records + unpaired[i], 1, limit))
			return unpaired[i];
	return passed;
}

/* Defines a plain_loop for walk_options. */
#define PLAIN_LOOP(name, visit)                                                                    \
	static __attribute__((flatten)) size_t name(struct step_maker *maker,                      \
						    const struct record *records, size_t count,    \
						    uint64_t limit)                                \
	{                                                                                          \
		return step_maker_take_plain(maker, records, count, limit, visit);                 \
	}
