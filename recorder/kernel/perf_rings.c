#include "recorder/kernel/perf_rings.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "utils/thread.h"

#define SMALLEST_RING (64 << 10)
#define MOST_SET_ASIDE (128 << 20)
#define BLIND_WAIT_MS 2
#define LARGEST_RECORD (64U << 10)

struct ring {
	struct perf_event_mmap_page *page;
	struct bytes aside; /* under the lock */
	struct bytes taken; /* the reader's own, from `read_to` on */
	size_t read_to;
	bool was_full; /* when it last held anything; under the lock */
};

struct perf_rings {
	VEC(struct ring) rings;
	size_t mapped_size;
	struct pollfd *waits; /* for each ring, then for the order to stop */
	pthread_mutex_t lock;
	pthread_t mover;
	bool has_mover;
};

void perf_ring_move(struct perf_event_mmap_page *ring, struct bytes *out)
{
	const uint8_t *data = (const uint8_t *)ring + ring->data_offset;
	uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
	uint64_t size = MIN(head - ring->data_tail, ring->data_size);
	uint64_t start = ring->data_tail & (ring->data_size - 1);
	uint64_t before_end = MIN(size, ring->data_size - start);

	if (!size)
		return;
	bytes_add(out, data + start, before_end);
	bytes_add(out, data, size - before_end);
	__atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
}

static void empty_ring(struct ring *ring, struct bytes *out)
{
	size_t before = out->count, size = ring->page->data_size;

	perf_ring_move(ring->page, out);
	if (out->count > before)
		ring->was_full = size - (out->count - before) < MIN(LARGEST_RECORD, size / 2);
}

static void *move_aside(void *context)
{
	struct perf_rings *rings = context;
	size_t count = rings->rings.count;
	int timeout = -1;

	while (poll(rings->waits, count + 1, timeout) >= 0 && !rings->waits[count].revents) {
		pthread_mutex_lock(&rings->lock);
		for (size_t i = 0; i < count; i++) {
			struct ring *ring = &rings->rings.items[i];

			if (ring->aside.count < MOST_SET_ASIDE / count)
				empty_ring(ring, &ring->aside);
			/* Its first thread has ended, but others may still write to it. */
			if (rings->waits[i].revents & ~POLLIN) {
				rings->waits[i].fd = -1;
				timeout = BLIND_WAIT_MS;
			}
		}
		pthread_mutex_unlock(&rings->lock);
	}
	return NULL;
}

/* Without it the rings still work, as long as the recorder keeps up. */
static void start_mover(struct perf_rings *rings, const int *fds, size_t count)
{
	rings->waits = xcalloc(count + 1, sizeof(*rings->waits));
	for (size_t i = 0; i <= count; i++)
		rings->waits[i] = (struct pollfd){ i < count ? fds[i] : eventfd(0, EFD_CLOEXEC),
						   .events = POLLIN };
	rings->has_mover =
		rings->waits[count].fd >= 0 && thread_start(&rings->mover, move_aside, rings);
}

static void unmap_rings(struct perf_rings *rings)
{
	vec_for_each(ring, &rings->rings) {
		munmap(ring->page, rings->mapped_size);
		vec_free(&ring->aside);
		vec_free(&ring->taken);
	}
	vec_free(&rings->rings);
}

static bool map_rings(struct perf_rings *rings, const int *fds, size_t count, size_t size)
{
	rings->mapped_size = size + (size_t)getpagesize();
	for (size_t i = 0; i < count; i++) {
		void *page = mmap(NULL, rings->mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED,
				  fds[i], 0);

		if (page == MAP_FAILED) {
			unmap_rings(rings);
			return false;
		}
		vec_push(&rings->rings, { .page = page });
	}
	return true;
}

struct error *perf_rings_open(const int *fds, size_t count, size_t size, struct perf_rings **out)
{
	auto_free struct perf_rings *rings = xcalloc(1, sizeof(*rings));
	size_t power_of_two = SMALLEST_RING;

	while (power_of_two < size)
		power_of_two *= 2;
	for (; !map_rings(rings, fds, count, power_of_two); power_of_two /= 2)
		if (power_of_two == SMALLEST_RING)
			return error_errno("no memory can be locked for the kernel's buffers (see "
					   "kernel.perf_event_mlock_kb and ulimit -l)");
	pthread_mutex_init(&rings->lock, NULL);
	start_mover(rings, fds, count);
	*out = take_pointer(rings);
	return NULL;
}

void perf_rings_close(struct perf_rings *rings)
{
	if (!rings)
		return;

	int *stop = &rings->waits[rings->rings.count].fd;

	if (rings->has_mover && !eventfd_write(*stop, 1))
		pthread_join(rings->mover, NULL);
	cleanup_close(stop);
	unmap_rings(rings);
	free(rings->waits);
	free(rings);
}

static void take_records(struct perf_rings *rings)
{
	pthread_mutex_lock(&rings->lock);
	vec_for_each(ring, &rings->rings) {
		struct bytes *taken = &ring->taken;

		if (ring->read_to) {
			taken->count -= ring->read_to;
			memmove(taken->items, taken->items + ring->read_to, taken->count);
			ring->read_to = 0;
		}
		bytes_add(taken, ring->aside.items, ring->aside.count);
		ring->aside.count = 0;
		empty_ring(ring, taken);
	}
	pthread_mutex_unlock(&rings->lock);
}

static struct cursor next_record(const struct ring *ring)
{
	struct cursor rest = cursor_over(ring->taken.items, ring->taken.count);

	cursor_take(&rest, ring->read_to);
	return perf_record_take(&rest);
}

/* The ring with the earliest record before `*limit`, which becomes the time of the runner-up. */
static struct ring *earliest_ring(struct perf_rings *rings, uint64_t *limit)
{
	struct ring *earliest = NULL;
	uint64_t earliest_time = *limit;

	vec_for_each(ring, &rings->rings) {
		struct cursor record = next_record(ring);
		uint64_t time = record.failed ? UINT64_MAX : perf_record_time(record);

		*limit = MIN(*limit, MAX(time, earliest_time));
		if (time < earliest_time) {
			earliest = ring;
			earliest_time = time;
		}
	}
	return earliest;
}

void perf_rings_read(struct perf_rings *rings, uint64_t horizon, perf_visitor *visit, void *context)
{
	struct perf_record record;
	struct ring *ring;

	take_records(rings);
	for (uint64_t limit = horizon; (ring = earliest_ring(rings, &limit)); limit = horizon) {
		struct cursor bytes = next_record(ring);

		do {
			perf_record_decode(bytes, &record);
			visit(context, &record);
			ring->read_to += cursor_left(&bytes);
			bytes = next_record(ring);
		} while (!bytes.failed && perf_record_time(bytes) < limit);
	}
}

bool perf_rings_ended_full(struct perf_rings *rings)
{
	bool any = false;

	pthread_mutex_lock(&rings->lock);
	vec_for_each(ring, &rings->rings)
		any |= ring->was_full;
	pthread_mutex_unlock(&rings->lock);
	return any;
}
