/*
 * Each thread takes pieces of tasks in turn. A frame that spans pieces cannot know its times in
 * any of them, so each piece notes its part, and the parts are joined at the end.
 */
#include <pthread.h>
#include <sched.h>

#include "analysis/counted_calls.h"
#include "analysis/slice_walk.h"

#define PIECES_PER_THREAD 8
#define RECORDS_PER_THREAD (1 << 18)

/* What join() needs of a piece that has been walked. */
struct piece_result {
	void *context; /* of the thread that ran it, which its marks belong to */
	struct walk_task task;
	__typeof__(((struct step_maker *)0)->spanning_frames) spanning_frames;
	struct timed_frames open;
};

struct job {
	struct slice_walks slice_walks;
	struct piece_result *results; /* by slice walk */
	struct walk_progress progress;
	/* Each work() takes a number from it. Results are read only after pthread_join(). */
	atomic_size_t next_slice_walk;
};

struct worker {
	struct job *job;
	struct walk_options options;
	struct walker walker;
	pthread_t thread;
	bool has_thread;
};

size_t walk_thread_count(const struct recording *recording)
{
	cpu_set_t cpus;
	size_t count = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 1;

	count = MIN(count, recording->record_count / RECORDS_PER_THREAD);
	return MAX(MIN(count, WALK_MOST_THREADS), 1);
}

/* A stretch off the CPU lasts until the next record that is not a counts event, or the end. */
static uint64_t find_end_of_stretch(const struct walker *walker, struct task_slice piece,
				    struct unpacker *unpacker)
{
	const struct task *task = recording_task(walker->recording, piece.task);
	const struct store_calls_index *next = &task->chunks.items[piece.end].index;
	struct task_slice rest = { piece.task, piece.end, task->chunks.count };
	struct task_reader *reader = task_reader_open(walker->recording, rest, 0, unpacker);
	uint64_t end = MAX(task->end_time, vec_last(&task->chunks).index.last_time);
	size_t initial_entries = next->open_depth, count = 0;

	for (const struct record *record = NULL;
	     count || (count = task_reader_read(reader, &record)); record++, count--) {
		if (initial_entries) {
			initial_entries--;
		} else if (!is_counts_event(walker->recording, record)) {
			end = record->time;
			break;
		}
	}
	task_reader_close(reader);
	end = MIN(end, walker->options->until ?: end);
	return MAX(end, next->first_time);
}

static void run_piece(struct worker *worker, size_t number, struct unpacker *unpacker)
{
	struct job *job = worker->job;
	struct slice_walk *slice_walk = &job->slice_walks.items[number];
	struct step_maker *maker = &slice_walk->maker;

	slice_walk_run(slice_walk, &worker->walker, unpacker, UINT64_MAX);
	if (number + 1 == job->slice_walks.count || !slice_walk[1].is_later_piece)
		step_maker_finish(maker);
	else if (maker->off_cpu.is_open)
		step_maker_pause(maker,
				 find_end_of_stretch(&worker->walker, slice_walk->slice, unpacker));
	if (!maker->frames.count)
		vec_free(&maker->frames);
	job->results[number] = (struct piece_result){ worker->walker.context, maker->task,
						      maker->spanning_frames, maker->frames };
	job->results[number].task.name = "";
	maker->spanning_frames.items = NULL;
	maker->frames.items = NULL;
	slice_walk_free(slice_walk);
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct unpacker unpacker = {};

	for (size_t number;
	     (number = worker->job->next_slice_walk++) < worker->job->slice_walks.count;)
		run_piece(worker, number, &unpacker);
	unpacker_free(&unpacker);
	return NULL;
}

static void add_part(struct timed_frame *frame, const struct timed_frame *part)
{
	frame->callee_time += part->callee_time;
	frame->off_cpu += part->off_cpu;
	frame->removed += part->removed;
	frame->owed += part->owed;
}

/* `open` is the task's stack before the piece, and then after it. */
static void join(struct piece_result *piece, struct timed_frames *open, struct walker *walker)
{
	vec_for_each(spanning, &piece->spanning_frames) {
		/* Only damage at the start of a piece leaves it with another depth. */
		if (!open->count)
			break;

		struct timed_frame *frame = &open->items[--open->count];

		add_part(frame, &spanning->part);
		spanning->step.times =
			timed_frame_close(frame, MAX(spanning->exit_time, frame->start_time),
					  open->count ? frame - 1 : NULL, walker->cost);
		walker->losses.removed_ns += open->count ? 0 : spanning->step.times.total_removed;
		spanning->step.frame = &spanning->frame;
		spanning->step.task = &piece->task;
		spanning->step.maker = NULL;
		if (spanning->is_shown)
			walker->visit(piece->context, &spanning->step);
	}
	open->count = MIN(open->count, piece->open.count);
	for (size_t i = 0; i < piece->open.count; i++) {
		if (i < open->count)
			add_part(&open->items[i], &piece->open.items[i]);
		else
			vec_push(open, piece->open.items[i]);
	}
	vec_free(&piece->spanning_frames);
	vec_free(&piece->open);
}

static void run_workers(struct worker *workers, size_t count)
{
	for (size_t i = 1; i < count; i++)
		workers[i].has_thread =
			!pthread_create(&workers[i].thread, NULL, work, &workers[i]);
	work(&workers[0]);
	for (size_t i = 1; i < count; i++) {
		if (workers[i].has_thread)
			pthread_join(workers[i].thread, NULL);
	}
}

void walk_in_parallel(const struct recording *recording, const struct walk_options *options,
		      step_visitor *visit, void *const *contexts, size_t count)
{
	if (count == 1 || options->in_time_order || options->of_samples ||
	    slice_walks_interact(options)) {
		walk(recording, options, visit, contexts[0]);
		return;
	}

	auto_free struct worker *workers = xcalloc(count, sizeof(*workers));
	auto_vec struct timed_frames open = {};
	struct walk_losses losses = { .has_shown_none = true };
	struct job job = {};

	slice_walks_plan(recording, options, count * PIECES_PER_THREAD, &job.progress,
			 &job.slice_walks);
	job.results = xcalloc(job.slice_walks.count + 1, sizeof(*job.results));
	for (size_t i = 0; i < count; i++) {
		workers[i] = (struct worker){ .job = &job, .options = *options };
		workers[i].options.watcher.watch = i == 0 ? options->watcher.watch : NULL;
		walker_init(&workers[i].walker, recording, &workers[i].options, false);
		workers[i].walker.visit = visit;
		workers[i].walker.context = contexts[i];
	}
	run_workers(workers, count);
	for (size_t i = 0; i < job.slice_walks.count; i++)
		join(&job.results[i], &open, &workers[0].walker);
	for (size_t i = 0; i < count; i++) {
		losses.lost_records += workers[i].walker.losses.lost_records;
		losses.removed_ns += workers[i].walker.losses.removed_ns;
		losses.undecidable_calls = counts_sum(losses.undecidable_calls,
						      workers[i].walker.losses.undecidable_calls);
		losses.has_shown_none &= workers[i].walker.losses.has_shown_none;
		walker_free(&workers[i].walker);
	}
	walk_progress_finish(&job.progress, options, &losses);
	free(job.results);
	vec_free(&job.slice_walks);
}
