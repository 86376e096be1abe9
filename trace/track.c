#include "trace/track.h"

#include "trace/sieve.h"

/* A piece should outweigh the cost of finding its opening stack. */
#define FEWEST_CHUNKS_IN_PIECE 4
#define DEEPEST_OPENING_STACK 16384

static bool has_actions(const struct walk_options *options, uint32_t actions)
{
	return options->rules && (filter_rules_table(options->rules)->flags & actions);
}

bool tracks_interact(const struct walk_options *options)
{
	return has_actions(options, ACTION_TRACE_ON | ACTION_TRACE_OFF);
}

/* An opening stack tells the filter all but the arguments, and the triggers that have fired. */
static bool can_start_anywhere(const struct walk_options *options, const struct task *task)
{
	return !tracks_interact(options) && !has_actions(options, ACTION_CONDITION) &&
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
	/* The sieve looks ahead to learn how a call ends. */
	if (options->until && !(options->rules && sieve_is_needed(options->rules))) {
		while (slice.end > slice.first + (slice.first > 0) &&
		       task->chunks.items[slice.end - 1].index.first_time > options->until)
			slice.end--;
	}
	return slice;
}

static bool is_shallow(const struct task *task)
{
	vec_for_each(chunk, &task->chunks) {
		if (chunk->index.open_depth > DEEPEST_OPENING_STACK)
			return false;
	}
	return true;
}

void tracks_plan(const struct recording *recording, const struct walk_options *options,
		 size_t most_pieces, struct walk_progress *progress, struct tracks *out)
{
	if (options->rules && sieve_is_needed(options->rules))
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

static void report_progress(struct track *track, struct walker *walker)
{
	const struct walk_watcher *watcher = &walker->options->watcher;
	struct walk_progress *progress = track->progress;
	uint64_t done = task_reader_progress(sifter_reader(track->sifter));

	if (done == track->reported)
		return;
	progress->done += done - track->reported;
	track->reported = done;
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
		options->losses->has_shown_none = found->has_shown_none;
	}
}

static void start(struct track *track, struct walker *walker, struct unpacker *unpacker)
{
	const struct task *task = recording_task(walker->recording, track->slice.task);

	track->has_started = true;
	track->sifter = sifter_open(walker->recording, track->slice, walker->options->rules,
				    call_cost_whole(walker->cost), unpacker);
	lane_init(&track->lane, walker, track->slice.task, track->is_later_piece,
		  task->chunks.items[track->slice.first].index.open_depth);
}

static void end(struct track *track)
{
	if (track->sifter)
		track->progress->damaged_chunks +=
			task_reader_damaged_chunks(sifter_reader(track->sifter));
	sifter_close(take_pointer(track->sifter));
	track->has_ended = true;
}

void track_run(struct track *track, struct walker *walker, struct unpacker *unpacker,
	       uint64_t limit)
{
	uint64_t until = walker->options->until ?: UINT64_MAX;

	if (!track->has_started)
		start(track, walker, unpacker);
	while (!walker->is_stopped) {
		size_t taken = track->record_count
				       ? lane_take(&track->lane, track->records,
						   track->record_count, MIN(limit, until))
				       : 0;

		if (taken < track->record_count) {
			track->records += taken;
			track->record_count -= taken;
			track->next_time = track->records->time;
			if (track->next_time <= until)
				return;
			break;
		}
		if (!sifter_read(track->sifter, &track->records, &track->record_count))
			break;
		report_progress(track, walker);
	}
	end(track);
}

void track_free(struct track *track)
{
	end(track);
	if (track->has_started)
		lane_free(&track->lane);
	track->has_started = false;
}
