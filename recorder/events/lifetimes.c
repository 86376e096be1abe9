#include "recorder/events/lifetimes.h"

#include <errno.h>
#include <signal.h>

#include "binary/process/process.h"
#include "recorder/events/drain.h"
#include "recorder/events/goroutines.h"
#include "recorder/events/rounds.h"
#include "recorder/launch/program.h"
#include "recorder/launch/signal_witness.h"
#include "utils/file.h"
#include "utils/text.h"

#define FIRST_CHECK_NS NS_PER_MS
#define LONGEST_SILENCE_NS NS_PER_SECOND
#define FLUSH_AFTER_NS (250 * NS_PER_MS)
#define LONGEST_EXEC_NS NS_PER_SECOND

#define vec_remove_item(vec, wanted)                                                               \
	({                                                                                         \
		size_t place_ = (vec)->count - 1;                                                  \
		while ((vec)->items[place_] != (wanted))                                           \
			place_--;                                                                  \
		memmove((vec)->items + place_, (vec)->items + place_ + 1,                          \
			(--(vec)->count - place_) * vec_item_size(vec));                           \
	})

struct image *lifetimes_add_image(struct tracees *tracees, pid_t host_pid, uint32_t own_pid)
{
	struct image *image = xmalloc(sizeof(*image));

	*image = (struct image){ ++tracees->image_count, NO_SESSION, host_pid, own_pid,
				 .has_ended = false };
	if ((uint32_t)host_pid == own_pid && tracees->images.count)
		image->parent_pid = (uint32_t)process_status_number(host_pid, "PPid");
	vec_push(&tracees->images, image);
	return image;
}

struct image *lifetimes_find_image(const struct tracees *tracees, uint32_t number)
{
	for (size_t i = tracees->images.count; i--;)
		if (tracees->images.items[i]->number == number)
			return tracees->images.items[i];
	return NULL;
}

static struct traced_process *process_for(struct tracees *tracees, struct image *image,
					  const struct block_header *header)
{
	vec_for_each(known, &tracees->processes)
		if ((*known)->image == image && (*known)->pid == header->pid)
			return *known;

	struct traced_process *process = xmalloc(sizeof(*process));

	*process = (struct traced_process){ image, header->pid, header->parent_pid,
					    header->flags & BLOCK_FOREIGN_IDS, .resumable = {} };
	image->process_count++;
	if (header->parent_pid) /* a ticket is the time of the fork */
		process_log_fork(&tracees->process_log, image, header->pid, header->parent_pid,
				 !process->has_foreign_ids,
				 header->ticket
					 ? MIN(timebase_ns(&tracees->timebase, header->ticket),
					       clock_ns(tracees->timebase.clock))
					 : tracees->now);
	counters_begin_process(tracees, process);
	vec_push(&tracees->processes, process);
	return process;
}

static bool continue_expected(struct traced_process *process, uint32_t tid, uint32_t block)
{
	for (size_t i = 0; process->has_expected && i < process->threads.count; i++) {
		struct traced_thread *thread = process->threads.items[i];
		struct block *empty = shared_pool_block(&thread->tracees->pool, thread->block);

		if (thread->is_expected && thread->output.identity.tid == tid) {
			thread->is_expected = false;
			empty->cells[0].word = event_word(EVENT_NOTE, NOTE_BLOCK_END);
			empty->header.next = block;
			return true;
		}
	}
	return false;
}

void lifetimes_add_thread(struct tracees *tracees, uint32_t block,
			  const struct block_header *header)
{
	struct image *image = lifetimes_find_image(tracees, header->image);
	struct task_identity identity = { header->pid, header->tid, .name = "" };

	if (!image || tracees->pool.is_claimed[block] || (pid_t)header->pid <= 0 ||
	    (pid_t)header->tid <= 0) {
		tracees->nonsense_count++;
		return;
	}
	memcpy(identity.name, header->name, THREAD_NAME_SIZE);

	struct traced_process *process = process_for(tracees, image, header);

	if (continue_expected(process, header->tid, block))
		return;

	/* A child's first event may be that of a thread which it has started. */
	if (header->tid == header->pid)
		identity.parent_pid = header->parent_pid ?: process->parent_pid;

	struct traced_thread *thread = xmalloc(sizeof(*thread));

	*thread = (struct traced_thread){
		.nesting = { .output = &thread->output,
			     .resumable = &process->resumable,
			     .catch_up = drain_siblings },
		.current = &thread->nesting,
		.block = block,
		.ticket = header->ticket,
		.next_check = tracees->now + FIRST_CHECK_NS,
		.process = process,
		.tracees = tracees,
	};
	thread_output_open(&thread->output, tracees->pipeline, image, &identity);
	nesting_start(&thread->nesting);
	if (!process->has_foreign_ids)
		thread->queue = kernel_claim(tracees->kernel, header->pid, header->tid);
	shared_pool_claim(&tracees->pool, block);

	/* Parents stay ahead of their children, and so are read first. */
	vec_push(&process->threads, thread);
	vec_push(&tracees->threads, thread);
}

struct traced_thread *lifetimes_expect_thread(struct tracees *tracees,
					      const struct block_header *header, uint64_t time)
{
	uint32_t block = shared_pool_take(&tracees->pool);
	size_t count = tracees->threads.count;

	if (block)
		lifetimes_add_thread(tracees, block, header);
	if (tracees->threads.count == count)
		return NULL;

	struct traced_thread *thread = vec_last(&tracees->threads);

	thread->is_expected = thread->process->has_expected = true;
	thread->last_time = thread->unflushed_since = time;

	/* One that slept goes back to sleep after the pause, and makes no call before that. */
	if (thread->queue) {
		thread->queue->has_seen_call = true;
		thread->queue->no_switches_before = time;
	}
	return thread;
}

static bool is_in_exec(const struct traced_thread *thread)
{
	return thread->exec_path && thread->exec_time == thread->last_time;
}

static bool is_file(const char *path, const struct module_file *module)
{
	return module && file_is_at(&module->status, path);
}

static bool is_calltrail(const struct image *image)
{
	vec_for_each(map, &image->maps)
		if (map->module->is_executable)
			return !strcmp(path_base(map->module->path), "calltrail") ||
			       is_file("/proc/self/exe", map->module);
	return false;
}

/* `successor` is the program that has greeted from this process since, or NULL. */
static void explain_exec(struct traced_thread *thread, const struct module_file *successor)
{
	static const char *const obstacles[EXEC_OBSTACLES] = {
		[EXEC_SANDBOXED] = "its seccomp filter might kill it as libmcount.so starts",
		[EXEC_RUNTIME_UNREADABLE] =
			"it could not have read libmcount.so, after a change of user or root",
		[EXEC_OTHER_CPU] = OTHER_CPU_REFUSAL,
		[EXEC_LITTLE_ADDRESS_SPACE] = ADDRESS_SPACE_REFUSAL,
		[EXEC_NOT_WATCHED] = NO_PTRACE_REFUSAL,
	};
	const char *path = thread->exec_path;

	if (!strcmp(path, SIGNAL_WITNESS_PATH))
		return;
	if (thread->exec_obstacle)
		return notices_gap(thread->tracees->notices, 1, "%s ran untraced: %s",
				   *path ? path : "a program", obstacles[thread->exec_obstacle]);
	if (!*path || is_file(path, successor) || access(path, X_OK) != 0)
		return;

	const char *reason = program_hook_refusal(path);

	if (!reason && !successor && is_calltrail(thread->process->image)) {
		notices_gap(thread->tracees->notices, 1,
			    "%s is not in this recording: the calltrail that started it traced it",
			    path);
		return;
	}
	if (reason)
		notices_gap(thread->tracees->notices, 1, "%s ran untraced: %s", path, reason);
	else if (!successor)
		notices_gap(
			thread->tracees->notices, 1,
			"%s is not traced: it failed to start, or did not reach the recorder, as "
			"happens in another network namespace",
			path);
}

static void end_process(struct tracees *tracees, struct traced_process *process)
{
	goroutines_end_process(process, timebase_update(&tracees->timebase));
	process->image->process_count--;
	resumable_frames_free(&process->resumable);
	vec_free(&process->threads);
	vec_remove_item(&tracees->processes, process);
	free(process);
}

static void end_thread(struct traced_thread *thread, const struct module_file *successor)
{
	struct tracees *tracees = thread->tracees;
	struct traced_process *process = thread->process;

	/* Its parent's word of the fork, and any switch of tracing, must be read first. */
	if (thread->ticket || tracees->keeps_order)
		drain_all(tracees);
	drain_remains(thread);
	goroutines_end_thread(thread);
	if (is_in_exec(thread) &&
	    (tracees->is_attached || !shared_load(&tracees->pool.header->stopped)))
		explain_exec(thread, successor);
	counters_end_thread(thread);
	nesting_end(&thread->nesting, thread->last_time, tracees->closes_unseen);

	/* Its siblings may have been read past `tracees->now`. */
	thread_output_close(&thread->output, thread->last_time,
			    timebase_update(&tracees->timebase));
	kernel_give_back(thread->queue);
	vec_remove_item(&process->threads, thread);
	vec_remove_item(&tracees->threads, thread);
	if (!process->threads.count) {
		counters_end_process(tracees, process, thread->last_time);
		end_process(tracees, process);
	}
	crash_memory_free(&thread->crash_memory);
	vec_free(&thread->held.payload);
	free(thread->exec_path);
	free(thread);
}

void lifetimes_replace(struct tracees *tracees, const struct image *image,
		       const struct module_file *executable)
{
	bool is_foreign = (uint32_t)image->host_pid != image->own_pid;

	for (size_t i = tracees->threads.count; i--;) {
		struct traced_thread *thread = tracees->threads.items[i];
		const struct traced_process *process = thread->process;

		/* Each namespace has its own pids, but this one's last process has said so. */
		if (process->image != image && process->pid == image->own_pid &&
		    process->has_foreign_ids == is_foreign && (!is_foreign || is_in_exec(thread)) &&
		    drain_goroutines_of(thread->process, false))
			end_thread(thread, executable);
	}
}

void lifetimes_mark_images(struct tracees *tracees)
{
	vec_for_each(image, &tracees->images)
		(*image)->has_ended = !shared_pool_is_mapped(&tracees->pool, (*image)->number);
}

static bool exists(const struct traced_thread *thread)
{
	pid_t pid = (pid_t)thread->process->pid;

	/* A thread that calls exec becomes the process's first. */
	return !tgkill(pid, is_in_exec(thread) ? pid : (pid_t)thread->output.identity.tid, 0) ||
	       errno != ESRCH;
}

static bool has_gone(struct traced_thread *thread, bool is_urgent)
{
	uint64_t now = thread->tracees->now, silence = now - MIN(thread->last_time, now);
	bool has_image_ended = thread->process->image->has_ended;

	if (has_image_ended || thread->process->has_foreign_ids) {
		drain_thread(thread, now);
		if (!is_in_exec(thread))
			return has_image_ended;
		if (thread->process->has_foreign_ids)
			return has_image_ended && silence > LONGEST_EXEC_NS;
	}
	if (!is_urgent && (now < thread->next_check || silence < FIRST_CHECK_NS))
		return false;
	thread->next_check = now + MIN(silence, LONGEST_SILENCE_NS);
	if (exists(thread))
		return false;

	/* Its last event may have been an exec, which it has yet to come back from. */
	drain_thread(thread, timebase_update(&thread->tracees->timebase));
	return !is_in_exec(thread) || !exists(thread);
}

static void forget_images(struct tracees *tracees, bool all)
{
	for (size_t i = tracees->images.count; i--;) {
		struct image *image = tracees->images.items[i];

		if (all || (image->has_ended && !image->process_count)) {
			vec_remove_item(&tracees->images, image);
			image_free(image);
		}
	}
}

void lifetimes_check(struct tracees *tracees, bool is_urgent)
{
	for (size_t i = 0; i < tracees->threads.count;) {
		struct traced_thread *thread = tracees->threads.items[i];

		if (has_gone(thread, is_urgent) && drain_goroutines_of(thread->process, true)) {
			end_thread(thread, NULL);
			continue;
		}
		if (thread->unflushed_since &&
		    tracees->now - thread->unflushed_since > FLUSH_AFTER_NS) {
			thread_output_flush(&thread->output);
			thread->unflushed_since = 0;
		}
		i++;
	}
	if (tracees->now - tracees->goroutines_flushed_at > FLUSH_AFTER_NS) {
		vec_for_each(process, &tracees->processes)
			goroutines_flush(*process);
		tracees->goroutines_flushed_at = tracees->now;
	}
	forget_images(tracees, false);
}

bool lifetimes_await_exec(const struct tracees *tracees)
{
	vec_for_each(thread, &tracees->threads)
		if (is_in_exec(*thread) && tracees->now < (*thread)->exec_time + LONGEST_EXEC_NS)
			return true;
	return false;
}

void lifetimes_end_all(struct tracees *tracees)
{
	drain_all(tracees);

	/* A thread that still runs may write on, so its block must not go to another. */
	tracees->pool.is_closing = true;
	while (tracees->threads.count &&
	       drain_goroutines_of(tracees->threads.items[0]->process, false))
		end_thread(tracees->threads.items[0], NULL);
	forget_images(tracees, true);
	for (size_t i = 0; i < FORKS_REMEMBERED; i++)
		open_frames_free(&tracees->forks[i].open);
	vec_free(&tracees->threads);
	vec_free(&tracees->processes);
	vec_free(&tracees->images);
	vec_free(&tracees->counters.load.functions);
}
