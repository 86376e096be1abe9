#include "analysis/slice_walk.h"

#include "trace/filter/duration_filter.h"

/* A piece should outweigh the cost of finding its opening stack. */
#define FEWEST_CHUNKS_IN_PIECE 4
#define DEEPEST_INITIAL_STACK 16384

static bool has_actions(const struct walk_options *options, uint32_t actions)
{
	return options->rules && (filter_rules_table(options->rules)->flags & actions);
}

bool slice_walks_interact(const struct walk_options *options)
{
	return has_actions(options, ACTION_TRACE_ON | ACTION_TRACE_OFF);
}

/* A chunk's opening stack has no arguments, and does not say which triggers have fired. */
static bool can_start_anywhere(const struct walk_options *options, const struct task *task)
{
	return !slice_walks_interact(options) && !has_actions(options, ACTION_CONDITION) &&
	       !task->unseen_depth;
}

static struct task_slice slice_in_range(const struct walk_options *options, const struct task *task,
					uint32_t id)
{
	struct task_slice slice = { id, .end = task->chunks.count };

	if (can_start_anywhere(options, task))
		slice.first = task_find_chunk(task, options->from);
	/* A call may span the range, with no record in it. */
	if (slice.first && slice.first == slice.end && task->end_time >= options->from)
		slice.first--;
	/* The duration filter looks ahead to learn how a call ends. */
	if (options->until && !(options->rules && duration_filter_is_needed(options->rules))) {
		while (slice.end > slice.first + (slice.first > 0) &&
		       task->chunks.items[slice.end - 1].index.first_time > options->until)
			slice.end--;
	}
	return slice;
}

static bool is_shallow(const struct task *task)
{
	vec_for_each(chunk, &task->chunks) {
		if (chunk->index.open_depth > DEEPEST_INITIAL_STACK)
			return false;
	}
	return true;
}

void slice_walks_plan(const struct recording *recording, const struct walk_options *options,
		      size_t most_pieces, struct walk_progress *progress, struct slice_walks *out)
{
	if (options->rules && duration_filter_is_needed(options->rules))
		most_pieces = 1;
	for (uint32_t id = 0; id < recording->catalog.tasks.count; id++) {
		const struct task *task = recording_task(recording, id);
		struct task_slice whole = slice_in_range(options, task, id);
		size_t length = whole.end - whole.first;
		size_t pieces = MAX(MIN(most_pieces, length / FEWEST_CHUNKS_IN_PIECE), 1);

		if (!length || (options->wanted_tasks && !options->wanted_tasks[id]))
			continue;
		if (pieces > 1 && !(can_start_anywhere(options, task) && is_shallow(task)))
			pieces = 1;
		for (size_t i = 0; i < pieces; i++) {
			struct task_slice slice = { id, whole.first + length * i / pieces,
						    whole.first + length * (i + 1) / pieces };

			vec_push(out,
				 { slice, .is_later_piece = i > 0, .progress = progress,
				   .next_time = task->chunks.items[slice.first].index.first_time });
		}
		for (size_t i = whole.first; i < whole.end; i++)
			progress->total += task->chunks.items[i].index.records;
	}
}

static void report_progress(struct slice_walk *slice_walk, struct walker *walker)
{
	const struct walk_watcher *watcher = &walker->options->watcher;
	struct walk_progress *progress = slice_walk->progress;
	uint64_t done = task_reader_progress(filtered_reader_reader(slice_walk->filtered));

	if (done == slice_walk->reported)
		return;
	progress->done += done - slice_walk->reported;
	slice_walk->reported = done;
	if (watcher->watch &&
	    !watcher->watch(watcher->context, MIN(progress->done, progress->total - 1),
			    progress->total))
		progress->is_cancelled = true;
	walker->is_stopped |= progress->is_cancelled;
}

void walk_progress_finish(const struct walk_progress *progress, const struct walk_options *options,
			  const struct walk_losses *found)
{
	if (options->watcher.watch)
		options->watcher.watch(options->watcher.context, progress->total, progress->total);
	if (options->losses) {
		options->losses->damaged_chunks += progress->damaged_chunks;
		options->losses->lost_records += found->lost_records;
		options->losses->removed_ns = found->removed_ns;
		options->losses->undecidable_calls = found->undecidable_calls;
		options->losses->has_shown_none = found->has_shown_none;
	}
}

static void start(struct slice_walk *slice_walk, struct walker *walker, struct unpacker *unpacker)
{
	const struct task *task = recording_task(walker->recording, slice_walk->slice.task);

	slice_walk->has_started = true;
	slice_walk->filtered =
		filtered_reader_open(walker->recording, slice_walk->slice, walker->options->rules,
				     call_cost_whole(walker->cost), unpacker);
	step_maker_init(&slice_walk->maker, walker, slice_walk->slice.task,
			slice_walk->is_later_piece,
			task->chunks.items[slice_walk->slice.first].index.open_depth);
}

static void end(struct slice_walk *slice_walk)
{
	if (slice_walk->filtered)
		slice_walk->progress->damaged_chunks +=
			task_reader_damaged_chunks(filtered_reader_reader(slice_walk->filtered));
	filtered_reader_close(take_pointer(slice_walk->filtered));
	slice_walk->has_ended = true;
}

void slice_walk_run(struct slice_walk *slice_walk, struct walker *walker, struct unpacker *unpacker,
		    uint64_t limit)
{
	uint64_t until = walker->options->until ?: UINT64_MAX;

	if (!slice_walk->has_started)
		start(slice_walk, walker, unpacker);
	while (!walker->is_stopped) {
		size_t taken =
			slice_walk->record_count
				? step_maker_take(&slice_walk->maker, slice_walk->records,
						  slice_walk->record_count, MIN(limit, until))
				: 0;

		if (taken < slice_walk->record_count) {
			slice_walk->records += taken;
			slice_walk->record_count -= taken;
			slice_walk->next_time = slice_walk->records->time;
			if (slice_walk->next_time <= until)
				return;
			break;
		}
		if (!filtered_reader_read(slice_walk->filtered, &slice_walk->records,
					  &slice_walk->record_count))
			break;
		report_progress(slice_walk, walker);
	}
	end(slice_walk);
}

void slice_walk_free(struct slice_walk *slice_walk)
{
	end(slice_walk);
	if (slice_walk->has_started)
		step_maker_free(&slice_walk->maker);
	slice_walk->has_started = false;
}
