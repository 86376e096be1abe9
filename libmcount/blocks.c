#include "libmcount/blocks.h"

#include <errno.h>
#include <linux/futex.h>
#include <time.h>

#include "libmcount/clock.h"
#include "libmcount/identity.h"
#include "libmcount/kernel.h"
#include "libmcount/own_memory.h"

#define FAR_FROM_CODE (1ULL << 37)

/* A waiting thread checks this often whether the recorder still lives. */
#define LIFE_CHECK_NS 50000000

/* After so many rounds without a block, threads hold every block that this process has mapped. */
#define FRUITLESS_ROUNDS 3

/* A recorder that makes an attached process wait longer than this for each event is too slow. */
#define FAIR_WAIT_NS 250

/* In reach_extent(), the compare-and-swap of a mapped extent pairs with the acquire loads. */
static uint8_t *extents[POOL_MAX_BLOCKS / POOL_EXTENT_BLOCKS];

static uint32_t block_count, image, block_flags;
static uint32_t preferred_count = POOL_MAX_BLOCKS; /* blocks beyond it are a last resort */
static uint64_t longest_wait_ns, deadline_ns;

/* The release store of `is_on` pairs with the acquire load in blocks_have_run_out(). */
static struct {
	bool is_on, is_late;
	uint32_t releases; /* when it began */
} shortage;

/* Waiting that later blocks have not made up for. Threads that race here only blur it a little. */
static struct {
	uint64_t ns, until_ns;
} excess;

/* Room for a row of extents, aligned, and for one page before it. */
static uint8_t *reserve_extents(uint64_t hint, size_t count)
{
	const size_t room = count * POOL_EXTENT_SIZE + BLOCK_SIZE;
	long reserved = kernel_call(SYS_mmap, hint, room, PROT_NONE,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (kernel_failed(reserved))
		return NULL;

	size_t page = kernel_page_size();
	uint64_t start = align_up(reserved + page, BLOCK_SIZE);
	uint64_t end = start + count * POOL_EXTENT_SIZE;

	kernel_call(SYS_munmap, reserved, start - page - reserved);
	kernel_call(SYS_munmap, end, reserved + room - end);
	return (uint8_t *)start;
}

static bool map_from_file(uint8_t *start, int descriptor, size_t index, size_t count)
{
	size_t page = kernel_page_size(), size = count * POOL_EXTENT_SIZE;
	long result = kernel_call(SYS_mmap, start, size, PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_FIXED, descriptor, index * POOL_EXTENT_SIZE);

	kernel_call(SYS_madvise, start - page, page + size, MADV_DONTDUMP);
	return !kernel_failed(result);
}

/*
 * The descriptor is closed after the first extent. Without it (-1), one is mapped by duplicating
 * the last page of the one before and growing the duplicate.
 */
static bool map_extent(uint8_t *start, int descriptor, size_t index)
{
	if (descriptor >= 0)
		return map_from_file(start, descriptor, index, 1);

	size_t page = kernel_page_size();
	long result =
		kernel_call(SYS_mremap, extents[index - 1] + POOL_EXTENT_SIZE - page, 0,
			    page + POOL_EXTENT_SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, start - page);

	kernel_call(SYS_madvise, start - page, page + POOL_EXTENT_SIZE, MADV_DONTDUMP);
	return !kernel_failed(result);
}

static bool reach_extent(size_t wanted, int descriptor)
{
	for (size_t i = 0; !shared_load(&extents[wanted]); i++) {
		if (shared_load(&extents[i]))
			continue;

		uint8_t *extent = reserve_extents(0, 1);
		bool is_mapped = extent && map_extent(extent, descriptor, i);

		if (is_mapped && shared_replace(&extents[i], NULL, extent))
			own_memory_add(extent - kernel_page_size(),
				       kernel_page_size() + POOL_EXTENT_SIZE);
		else if (extent)
			kernel_call(SYS_munmap, extent - kernel_page_size(),
				    kernel_page_size() + POOL_EXTENT_SIZE);
		if (!is_mapped)
			return false;
	}
	return true;
}

/* An emulator cannot do this, so under one the whole pool is mapped at once. */
static bool can_duplicate_pages(void)
{
	long copy = kernel_call(SYS_mremap, extents[0], 0, kernel_page_size(), MREMAP_MAYMOVE);

	return !kernel_failed(copy) && !kernel_call(SYS_munmap, copy, kernel_page_size());
}

/* As much of it as fits, and far off, or it would take the room that stubs need near code. */
static void map_rest_of_pool(int descriptor)
{
	size_t count = (block_count - 1) / POOL_EXTENT_BLOCKS;
	uint8_t *row = NULL;

	while (count && !(row = reserve_extents(FAR_FROM_CODE, count)))
		count /= 2;
	if (!row || !map_from_file(row, descriptor, 1, count))
		return;
	for (size_t i = 0; i < count; i++)
		extents[1 + i] = row + i * POOL_EXTENT_SIZE;
}

bool blocks_open(int descriptor, const struct welcome *welcome)
{
	block_count = MIN(welcome->block_count, POOL_MAX_BLOCKS);
	image = welcome->image;
	block_flags = welcome->block_flags;
	longest_wait_ns = welcome->longest_wait_ns;
	deadline_ns = 0;
	shortage.is_on = false;
	excess.ns = 0;
	for (size_t i = 0; i < ARRAY_SIZE(extents) && extents[i]; i++)
		if (!map_extent(extents[i], descriptor, i))
			return false;
	if (!reach_extent(0, descriptor))
		return false;
	kernel_count_refusals_in(&blocks_pool()->refused);
	if (!extents[1] && !can_duplicate_pages())
		map_rest_of_pool(descriptor);
	return true;
}

/* The addresses stay valid, for a thread that was interrupted in the middle of an event. */
void blocks_close(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(extents) && extents[i]; i++)
		kernel_call(SYS_mmap, extents[i] - kernel_page_size(),
			    kernel_page_size() + POOL_EXTENT_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
	if (extents[0])
		blocks_pool()->stopped = 1;
}

struct pool *blocks_pool(void)
{
	return (struct pool *)extents[0];
}

bool blocks_have_reader(void)
{
	struct pool *pool = blocks_pool();

	return pool && !shared_load(&pool->stopped) &&
	       !(shared_load(&pool->recorder) & FUTEX_OWNER_DIED) &&
	       (!deadline_ns || clock_read(CLOCK_MONOTONIC) < deadline_ns);
}

void blocks_set_duration(uint64_t ns)
{
	deadline_ns = ns ? clock_read(CLOCK_MONOTONIC) + ns : 0;
}

void blocks_limit_mapping(void)
{
	size_t mapped = 1;

	while (mapped < ARRAY_SIZE(extents) && extents[mapped])
		mapped++;
	preferred_count = (uint32_t)mapped * POOL_EXTENT_BLOCKS;
}

/* The lowest, which is the likeliest to be in the cache. 0 if there is none. */
static uint32_t first_free(void)
{
	struct pool *pool = blocks_pool();
	uint32_t limit = MIN(shared_load(&pool->block_limit), MIN(block_count, preferred_count));

	for (uint32_t first = 0; first < limit; first += 64) {
		uint64_t free_bits =
			~shared_load(&pool->taken[first / 64]) & (first ? ~0ULL : ~1ULL);

		if (free_bits) {
			uint32_t number = first + (uint32_t)__builtin_ctzll(free_bits);

			return number < limit ? number : 0;
		}
	}
	return 0;
}

void blocks_give_back(uint32_t number)
{
	__atomic_fetch_and(&blocks_pool()->taken[number / 64], ~(1ULL << number % 64),
			   __ATOMIC_RELAXED);
}

uint32_t blocks_take(void)
{
	for (uint32_t number; (number = first_free());) {
		uint64_t bit = 1ULL << number % 64;

		if (!reach_extent(number / POOL_EXTENT_BLOCKS, -1)) {
			block_count = (uint32_t)align_down(number, POOL_EXTENT_BLOCKS);
			return 0;
		}
		if (__atomic_fetch_or(&blocks_pool()->taken[number / 64], bit, __ATOMIC_SEQ_CST) &
		    bit)
			continue;

		uint64_t owed = shared_load(&excess.ns);

		if (owed)
			shared_store(&excess.ns, owed - MIN(owed, BLOCK_CELLS * FAIR_WAIT_NS));
		return number;
	}
	return 0;
}

static void ring_doorbell(void)
{
	struct pool *pool = blocks_pool();

	shared_add(&pool->doorbell, 1);
	kernel_call(SYS_futex, &pool->doorbell, FUTEX_WAKE, 1);
}

/*
 * Where the kernel will not mark the recorder's death, as under qemu-user. A lock in the name of
 * a dead thread is refused with ESRCH even before anyone has reaped it, which kill() is not.
 */
static void check_recorder_lives(struct pool *pool)
{
	uint32_t lock = shared_load(&pool->recorder);

	if (kernel_call(SYS_futex, &lock, FUTEX_TRYLOCK_PI_PRIVATE) == -ESRCH)
		shared_store(&pool->recorder, FUTEX_OWNER_DIED);
}

bool blocks_sleep_on(uint32_t *futex, uint32_t value, struct wait *wait)
{
	uint64_t now = clock_read(CLOCK_MONOTONIC);

	wait->start_ns = wait->start_ns ?: now;

	uint64_t end = longest_wait_ns ? wait->start_ns + wait->limit_factor * longest_wait_ns
				       : UINT64_MAX;
	struct timespec timeout = { 0, (long)MIN(end - MIN(now, end), LIFE_CHECK_NS) };

	if (kernel_call(SYS_futex, futex, FUTEX_WAIT, value, &timeout) == -ETIMEDOUT &&
	    blocks_pool()->unguarded && !(block_flags & BLOCK_FOREIGN_IDS))
		check_recorder_lives(blocks_pool());
	wait->end_ns = clock_read(CLOCK_MONOTONIC);
	return wait->end_ns < end;
}

static bool begin_shortage(uint32_t releases, bool is_late)
{
	shortage.releases = releases;
	shortage.is_late = is_late;
	shared_store(&shortage.is_on, true);
	return false;
}

bool blocks_have_run_out(void)
{
	if (!shared_load(&shortage.is_on))
		return false;
	if (shared_load(&blocks_pool()->releases) == shortage.releases || !first_free())
		return true;
	shortage.is_on = false;
	return false;
}

bool blocks_wait_was_too_long(void)
{
	return shortage.is_on && shortage.is_late;
}

/* False if the process has waited too long: in this wait, or in many shorter ones. */
static bool sleep_until_release(uint32_t releases, struct wait *wait)
{
	if (longest_wait_ns && !wait->start_ns && shared_load(&excess.ns) >= longest_wait_ns)
		return false;

	bool is_in_time = blocks_sleep_on(&blocks_pool()->releases, releases, wait);
	uint64_t from = MAX(wait->start_ns, shared_exchange(&excess.until_ns, wait->end_ns));

	shared_add(&excess.ns, wait->end_ns - MIN(from, wait->end_ns));
	return is_in_time;
}

bool blocks_wait(struct wait *wait)
{
	struct pool *pool = blocks_pool();
	uint32_t releases = shared_load(&pool->releases);

	if (blocks_have_run_out())
		return false;
	if (first_free())
		return true;
	if (!blocks_have_reader() || shared_load(&pool->exhausted))
		return false;
	if (!shared_exchange(&pool->starved, 1))
		ring_doorbell();
	if (!sleep_until_release(releases, wait))
		return begin_shortage(releases, true);

	/* The recorder may be offering blocks that this process would not map, or cannot. */
	if (first_free() || shared_load(&pool->releases) == releases ||
	    shared_load(&pool->block_limit) <= MIN(block_count, preferred_count) ||
	    ++wait->rounds % FRUITLESS_ROUNDS)
		return true;
	if (preferred_count >= block_count)
		return begin_shortage(releases, false);
	preferred_count += POOL_EXTENT_BLOCKS;
	return true;
}

struct block *blocks_at(uint32_t number)
{
	return (struct block *)extents[number / POOL_EXTENT_BLOCKS] + number % POOL_EXTENT_BLOCKS;
}

uint64_t blocks_position(const void *address)
{
	for (size_t i = 0; i < ARRAY_SIZE(extents) && extents[i]; i++)
		if ((uint64_t)address - (uint64_t)extents[i] < POOL_EXTENT_SIZE)
			return i * POOL_EXTENT_SIZE + ((uint64_t)address - (uint64_t)extents[i]);
	return 0;
}

void blocks_fill_header(struct block_header *header, enum block_kind kind)
{
	header->kind = kind;
	header->flags = block_flags;
	header->image = image;
	header->pid = identity_pid();
	header->tid = identity_tid();
}

void blocks_note_foreign_ids(void)
{
	block_flags |= BLOCK_FOREIGN_IDS;
}

void blocks_announce(uint32_t number)
{
	struct pool *pool = blocks_pool();

	__atomic_fetch_or(&pool->news[number / 64], 1ULL << number % 64, __ATOMIC_SEQ_CST);
	shared_store(&pool->has_news, 1);
	ring_doorbell();
}

void blocks_wake_recorder(void)
{
	struct pool *pool = blocks_pool();

	if (shared_load(&pool->dozing) && shared_exchange(&pool->dozing, 0))
		ring_doorbell();
}
