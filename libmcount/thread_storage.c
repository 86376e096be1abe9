#include "libmcount/thread_storage.h"

#include "libmcount/freestanding.h"
#include "libmcount/identity.h"
#include "libmcount/kernel.h"
#include "wire/pool.h"

/* So many threads need no system call, which a sandbox might forbid. */
#define STATIC_ENTRIES 64

__thread struct hook_state arch_hook_state;
int64_t arch_state_at;
struct thread_entry *arch_thread_buckets[THREAD_BUCKETS];

/* The lent pointer points into the middle of this. */
static uint64_t lent_memory[2][ARCH_PAGE_SIZE / sizeof(uint64_t)];

void thread_storage_start(bool is_loaded)
{
	static bool has_started;

	if (is_loaded && !has_started)
		arch_state_at = (int64_t)((uint64_t)&arch_hook_state - arch_thread_pointer());
	has_started = true;
}

void thread_storage_use_table(void)
{
	arch_state_at = 0;
}

void thread_storage_lend_pointer(void)
{
	arch_set_thread_pointer(lent_memory[1]);
}

static struct thread_entry *find(uint64_t pointer)
{
	struct thread_entry *entry = shared_load(arch_thread_bucket(pointer));

	while (entry && entry->pointer != pointer)
		entry = entry->next;
	return entry;
}

static void add(struct thread_entry *entry, uint64_t pointer)
{
	struct thread_entry **bucket = arch_thread_bucket(pointer);

	entry->pointer = pointer;
	do
		entry->next = shared_load(bucket);
	while (!shared_replace(bucket, entry->next, entry));
}

/* False if another thread was quicker. */
static bool take_over(struct thread_entry *entry, uint32_t owner, uint32_t tid)
{
	if (!shared_replace(&entry->tid, owner, tid))
		return false;
	memset((void *)&entry->goroutine, 0,
	       sizeof(*entry) - offsetof(struct thread_entry, goroutine));
	return true;
}

/* The first thread has set its own pointer, and is still the only one. */
static struct thread_entry *move_from_lent(uint64_t pointer, uint32_t tid)
{
	struct thread_entry **bucket = arch_thread_bucket((uint64_t)lent_memory[1]),
			    *entry = *bucket;

	if (!entry || entry->pointer != (uint64_t)lent_memory[1] || entry->tid != tid)
		return NULL;
	*bucket = entry->next;
	add(entry, pointer);
	return entry;
}

static struct thread_entry *reuse_abandoned(uint64_t pointer, uint32_t tid)
{
	for (struct thread_entry *entry = shared_load(arch_thread_bucket(pointer)); entry;
	     entry = entry->next) {
		uint32_t owner = shared_load(&entry->tid);

		if (kernel_call(SYS_tkill, owner, 0) == -ESRCH && take_over(entry, owner, tid)) {
			entry->pointer = pointer;
			return entry;
		}
	}
	return NULL;
}

/* Without memory, the last static entry is shared, which the streams notice and report. */
static struct thread_entry *make_entry(uint64_t pointer, uint32_t tid)
{
	static struct thread_entry first[STATIC_ENTRIES + 1];
	static uint32_t used;
	uint32_t index = shared_load(&used) < STATIC_ENTRIES ? shared_add(&used, 1) : UINT32_MAX;
	struct thread_entry *entry =
		index < STATIC_ENTRIES ? &first[index] : kernel_allocate(sizeof(*entry));

	if (!entry)
		return &first[STATIC_ENTRIES];
	entry->tid = tid;
	add(entry, pointer);
	return entry;
}

/* The thread that has forked keeps its entry in the child. */
static struct thread_entry *find_or_make(uint64_t pointer, uint32_t tid)
{
	struct thread_entry *entry = find(pointer);

	if (entry && (entry->tid == tid || tid == identity_pid())) {
		entry->tid = tid;
		return entry;
	}
	if (entry && take_over(entry, entry->tid, tid))
		return entry;
	return move_from_lent(pointer, tid) ?: reuse_abandoned(pointer, tid) ?: make_entry(pointer, tid);
}

struct thread_entry *thread_storage_known_entry(void)
{
	struct thread_entry *entry = find(arch_thread_pointer());

	return likely(entry && entry->id_word == arch_thread_word(arch_id_at)) ? entry : NULL;
}

struct thread_entry *thread_storage_entry(void)
{
	struct thread_entry *entry = thread_storage_known_entry();

	if (likely(entry))
		return entry;

	uint64_t mask = signals_hold();

	entry = find_or_make(arch_thread_pointer(), identity_tid());
	entry->id_word = arch_thread_word(arch_id_at);
	signals_restore(mask);
	return entry;
}
