#include "libmcount/capture/capture_counters.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/resource.h>

#include "arch/abi_live.h"
#include "libmcount/kernel.h"

enum {
	COUNTING_THREADS = 256,
	HARDWARE_SOURCES = CAPTURE_SOURCE_COUNT - CAPTURE_CYCLES,
};

typedef const volatile struct perf_event_mmap_page *counter_page;

/* A thread's hardware counters. Their mapped pages keep them alive without descriptors. */
struct counting_thread {
	uint64_t owner; /* the process in the upper half and the thread in the lower, or 0 */
	bool was_tried[HARDWARE_SOURCES];
	counter_page pages[HARDWARE_SOURCES][2];
};

static struct counting_thread counting_threads[COUNTING_THREADS];

static bool read_statm(struct capture_counters *out)
{
	char text[64] = {};
	long fd =
		kernel_call(SYS_openat, AT_FDCWD, "/proc/thread-self/statm", O_RDONLY | O_CLOEXEC);
	size_t field = 0;

	if (kernel_failed(fd))
		return false;

	long size = kernel_call(SYS_read, fd, text, sizeof(text));

	kernel_call(SYS_close, fd);
	for (long at = 0; at < size && field < ARRAY_SIZE(out->values); at++) {
		if (text[at] == ' ')
			field++;
		else
			out->values[field] = out->values[field] * 10 + (uint64_t)(text[at] - '0');
	}
	return field == ARRAY_SIZE(out->values);
}

static bool read_page_faults(struct capture_counters *out)
{
	struct rusage usage = {};

	if (kernel_call(SYS_getrusage, RUSAGE_THREAD, &usage))
		return false;
	out->values[0] = (uint64_t)usage.ru_majflt;
	out->values[1] = (uint64_t)usage.ru_minflt;
	return true;
}

/* A forked child inherits the table, but neither the threads nor the pages. */
static void release_counters(struct counting_thread *thread, bool are_mapped)
{
	for (size_t source = 0; source < HARDWARE_SOURCES; source++) {
		for (size_t i = 0; i < 2; i++) {
			if (are_mapped && thread->pages[source][i])
				kernel_call(SYS_munmap, thread->pages[source][i], ARCH_PAGE_SIZE);
			thread->pages[source][i] = NULL;
		}
		thread->was_tried[source] = false;
	}
}

/* The caller's own row, or else one whose thread has ended. */
static struct counting_thread *find_counting_thread(void)
{
	uint64_t process = (uint64_t)kernel_call(SYS_getpid);
	uint64_t self = process << 32 | (uint64_t)kernel_call(SYS_gettid);

	for (size_t i = 0; i < COUNTING_THREADS; i++)
		if (__atomic_load_n(&counting_threads[i].owner, __ATOMIC_RELAXED) == self)
			return &counting_threads[i];
	for (size_t i = 0; i < COUNTING_THREADS; i++) {
		struct counting_thread *thread = &counting_threads[i];
		uint64_t owner = __atomic_load_n(&thread->owner, __ATOMIC_RELAXED);

		if (owner && kernel_call(SYS_tgkill, owner >> 32, (uint32_t)owner, 0) != -ESRCH)
			continue;
		if (__sync_bool_compare_and_swap(&thread->owner, owner, self)) {
			release_counters(thread, owner >> 32 == process);
			return thread;
		}
	}
	return NULL;
}

static counter_page open_counter(uint64_t event)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_HARDWARE,
					      .size = sizeof(attributes),
					      .config = event,
					      .exclude_kernel = 1,
					      .exclude_hv = 1 };
	long fd = kernel_call(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (kernel_failed(fd))
		return NULL;

	long page = kernel_call(SYS_mmap, 0, ARCH_PAGE_SIZE, PROT_READ, MAP_SHARED, fd, 0);

	kernel_call(SYS_close, fd);
	return kernel_failed(page) ? NULL : (counter_page)page;
}

/* As linux/perf_event.h prescribes. */
static bool read_counter(counter_page page, uint64_t *out)
{
	uint32_t version;

	do {
		if (!page || !page->cap_user_rdpmc)
			return false;
		version = page->lock;

		uint32_t index = page->index;
		unsigned unused_bits = (64 - page->pmc_width) % 64;

		*out = (uint64_t)page->offset;
		if (index)
			*out += (uint64_t)((int64_t)(abi_read_counter(index - 1) << unused_bits) >>
					   unused_bits);
	} while (page->lock != version);
	return true;
}

static bool read_hardware(size_t source, struct capture_counters *out)
{
	static const uint8_t events[HARDWARE_SOURCES][2] = {
		{ PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS },
		{ PERF_COUNT_HW_CACHE_REFERENCES, PERF_COUNT_HW_CACHE_MISSES },
		{ PERF_COUNT_HW_BRANCH_INSTRUCTIONS, PERF_COUNT_HW_BRANCH_MISSES },
	};
	struct counting_thread *thread = find_counting_thread();

	if (!thread)
		return false;
	if (!__atomic_exchange_n(&thread->was_tried[source], true, __ATOMIC_RELAXED))
		for (size_t i = 0; i < 2; i++)
			thread->pages[source][i] = open_counter(events[source][i]);
	return read_counter(thread->pages[source][0], &out->values[0]) &&
	       read_counter(thread->pages[source][1], &out->values[1]);
}

bool capture_read_counters(enum capture_source source, struct capture_counters *out)
{
	*out = (struct capture_counters){};
	if (source == CAPTURE_STATM)
		return read_statm(out);
	if (source == CAPTURE_PAGE_FAULTS)
		return read_page_faults(out);
	return source < CAPTURE_SOURCE_COUNT && read_hardware(source - CAPTURE_CYCLES, out);
}
