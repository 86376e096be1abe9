#include "recorder/kernel/kernel_threads.h"

#include <fcntl.h>

#include "utils/file.h"

struct kernel_thread *kernel_threads_get(struct kernel_threads *threads, uint32_t pid, uint32_t tid)
{
	uint64_t *place = map_insert(&threads->by_tid, tid);

	if (!*place) {
		struct kernel_thread *thread = xcalloc(1, sizeof(*thread));

		thread->identity = (struct task_identity){ pid, .tid = tid };
		thread->image.session = NO_SESSION;
		*place = (uint64_t)thread;
	}
	return (struct kernel_thread *)*place;
}

static const struct kernel_thread *find(const struct kernel_threads *threads, uint32_t tid)
{
	const uint64_t *place = map_find(&threads->by_tid, tid);

	return place ? (const struct kernel_thread *)*place : NULL;
}

void kernel_threads_add_child(struct kernel_threads *threads, uint32_t pid, uint32_t tid,
			      uint32_t parent_pid)
{
	struct kernel_thread *child = kernel_threads_get(threads, pid, tid);
	const struct kernel_thread *parent = find(threads, parent_pid);

	child->has_ended = false;
	child->identity.pid = pid;
	child->identity.parent_pid = pid == parent_pid ? 0 : parent_pid;
	if (!parent)
		return;
	memmove(child->identity.name, parent->identity.name, sizeof(child->identity.name));
	if (child->image.session == NO_SESSION)
		child->image.session = parent->image.session;
}

static void close_own_output(struct kernel_thread *thread)
{
	if (!thread->own_output)
		return;
	memcpy(thread->own_output->identity.name, thread->identity.name, THREAD_NAME_SIZE);
	thread_output_close(thread->own_output, thread->own_time, thread->own_time);
	free(take_pointer(thread->own_output));
}

struct kernel_queue *kernel_threads_claim(struct kernel_threads *threads, uint32_t pid,
					  uint32_t tid)
{
	struct kernel_thread *thread = kernel_threads_get(threads, pid, tid);

	if (thread->is_claimed)
		return NULL;
	close_own_output(thread);
	thread->is_claimed = true;
	return &thread->queue;
}

void kernel_threads_give_back(struct kernel_queue *queue)
{
	((struct kernel_thread *)queue)->is_claimed = false;
	queue->has_seen_call = queue->is_closing = false;
	queue->open_calls.count = 0;
}

struct own_delivery {
	struct kernel_threads *threads;
	struct kernel_thread *thread;
};

static void open_own_output(struct kernel_threads *threads, struct kernel_thread *thread)
{
	const struct kernel_thread *first = find(threads, thread->identity.pid);
	auto_free char *path = xasprintf("/proc/%u/comm", thread->identity.tid);
	auto_free char *name = *thread->identity.name ? NULL : file_read_text(AT_FDCWD, path);

	if (name)
		memcpy(thread->identity.name, name, MIN(strcspn(name, "\n"), THREAD_NAME_SIZE));
	if (thread->image.session == NO_SESSION && first)
		thread->image.session = first->image.session;
	if (thread->image.session == NO_SESSION && threads->pipeline->catalog.session_count)
		thread->image.session = threads->pipeline->catalog.session_count - 1;
	thread->image.host_pid = (pid_t)(thread->image.own_pid = thread->identity.pid);
	thread->own_output = xmalloc(sizeof(*thread->own_output));
	thread_output_open(thread->own_output, threads->pipeline, &thread->image,
			   &thread->identity);
}

static void store(void *context, const struct record *record)
{
	const struct own_delivery *delivery = context;

	if (!delivery->thread->own_output)
		open_own_output(delivery->threads, delivery->thread);
	thread_output_add(delivery->thread->own_output, record);
}

/* Whether it has nothing left. */
static bool sweep(struct kernel_threads *threads, struct kernel_thread *thread, uint64_t time)
{
	struct own_delivery delivery = { threads, thread };

	thread->queue.is_closing = thread->has_ended;
	while (kernel_queue_due(&thread->queue) < time)
		thread->own_time =
			kernel_queue_deliver(&thread->queue, thread->own_time, store, &delivery);
	thread->queue.is_closing = false;
	if (thread->own_output)
		thread_output_flush(thread->own_output);
	return thread->queue.next == thread->queue.items.count;
}

void kernel_threads_sweep(struct kernel_threads *threads, uint64_t time)
{
	auto_vec VEC(struct kernel_thread *) ended = {};

	map_for_each(entry, &threads->by_tid) {
		struct kernel_thread *thread = (struct kernel_thread *)entry->value;

		if (!thread->is_claimed && sweep(threads, thread, time) && thread->has_ended)
			vec_push(&ended, thread);
	}
	vec_for_each(thread, &ended) {
		map_remove(&threads->by_tid, (*thread)->identity.tid);
		close_own_output(*thread);
		kernel_queue_free(&(*thread)->queue);
		free(*thread);
	}
}

void kernel_threads_finish(struct kernel_threads *threads)
{
	map_for_each(entry, &threads->by_tid) {
		((struct kernel_thread *)entry->value)->is_claimed = false;
		((struct kernel_thread *)entry->value)->has_ended = true;
	}
	kernel_threads_sweep(threads, UINT64_MAX);
	map_free(&threads->by_tid);
}
