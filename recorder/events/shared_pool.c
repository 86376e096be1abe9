#include "recorder/events/shared_pool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "utils/clock.h"
#include "utils/file.h"
#include "utils/vec.h"

#define DEFAULT_SLACK 192
#define SLACK_FOR_A_BUFFER 96 /* so that uftrace's default of 128K gives ours */
#define LEAST_SLACK 16
#define MOST_SLACK 16384
#define SHARE_OF_ADDRESS_SPACE 8

void futex_wake_all(uint32_t *futex)
{
	syscall(SYS_futex, futex, FUTEX_WAKE, INT_MAX);
}

static uint32_t affordable_blocks(rlim_t file_size)
{
	struct rlimit space = { RLIM_INFINITY, RLIM_INFINITY };
	uint64_t count;

	getrlimit(RLIMIT_AS, &space);
	count = MIN(file_size, space.rlim_cur / SHARE_OF_ADDRESS_SPACE) / BLOCK_SIZE;
	count = MIN(MAX(count, POOL_EXTENT_BLOCKS), POOL_MAX_BLOCKS);
	return (uint32_t)align_down(count, POOL_EXTENT_BLOCKS);
}

/* The limit on file sizes counts for this memory too, though it was meant for the disk. */
static bool give_size(struct shared_pool *pool)
{
	struct rlimit own = { RLIM_INFINITY, RLIM_INFINITY };

	getrlimit(RLIMIT_FSIZE, &own);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ own.rlim_max, own.rlim_max });
	pool->block_count = affordable_blocks(own.rlim_max);

	int failure = ftruncate(pool->fd, (off_t)pool->block_count * BLOCK_SIZE) ? errno : 0;

	setrlimit(RLIMIT_FSIZE, &own);
	errno = failure;
	return !failure && !fcntl(pool->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
}

struct error *shared_pool_create(struct shared_pool *pool, uint64_t buffer_size)
{
	uint64_t slack = buffer_size ? buffer_size / 1024 * SLACK_FOR_A_BUFFER / 64 : DEFAULT_SLACK;
	void *memory = MAP_FAILED;

	*pool = (struct shared_pool){
		.fd = memfd_create(SHARED_POOL_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING),
		.slack = (uint32_t)MIN(MAX(slack, LEAST_SLACK), MOST_SLACK),
	};
	if (pool->fd >= 0 && give_size(pool))
		memory = mmap(NULL, (size_t)pool->block_count * BLOCK_SIZE, PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_NORESERVE, pool->fd, 0);
	if (memory == MAP_FAILED) {
		struct error *err = error_errno("cannot make the memory to share with the program");

		cleanup_close(&pool->fd);
		return err;
	}
	pool->header = memory;
	shared_pool_supply(pool, 0);
	return NULL;
}

/* This takes the place of glibc's list, which is for robust mutexes: the tool has none. */
void shared_pool_guard(struct shared_pool *pool)
{
	static struct robust_list_head head;
	static struct robust_list entry = { &head.list };

	head.list.next = &entry;
	head.futex_offset = (char *)&pool->header->recorder - (char *)&entry;
	pool->header->recorder = (uint32_t)gettid();
	pool->header->unguarded = syscall(SYS_set_robust_list, &head, sizeof(head)) != 0;
}

void shared_pool_stop(struct shared_pool *pool)
{
	shared_store(&pool->header->stopped, 1);
	shared_add(&pool->header->releases, 1);
	futex_wake_all(&pool->header->releases);
}

void shared_pool_close(struct shared_pool *pool)
{
	if (!pool->header)
		return;
	shared_pool_stop(pool);
	syscall(SYS_set_robust_list, NULL, sizeof(struct robust_list_head));
	munmap(take_pointer(pool->header), (size_t)pool->block_count * BLOCK_SIZE);
	close(pool->fd);
}

int shared_pool_lend(const struct shared_pool *pool, uint32_t image)
{
	auto_free char *path = xasprintf("/proc/self/fd/%d", pool->fd);
	struct flock lock = { .l_type = F_RDLCK, .l_start = image, .l_len = 1 };
	int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd >= 0 && fcntl(fd, F_OFD_SETLK, &lock)) {
		close(fd);
		return -1;
	}
	return fd;
}

bool shared_pool_is_mapped(const struct shared_pool *pool, uint32_t image)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = image, .l_len = image ? 1 : 0 };

	return !fcntl(pool->fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

bool shared_pool_is_mapped_by(const struct shared_pool *pool, pid_t tid)
{
	auto_free char *path = xasprintf("/proc/%d/maps", tid);
	auto_free char *text = file_read_text(AT_FDCWD, path);
	struct stat status;

	if (!text || fstat(pool->fd, &status))
		return false;

	auto_free char *inode = xasprintf(" %ju ", (uintmax_t)status.st_ino);

	return strstr(text, "/memfd:" SHARED_POOL_NAME) && strstr(text, inode);
}

bool shared_pool_has_other_user(const struct shared_pool *pool, pid_t known)
{
	auto_vec struct ids pids = {};

	if (!file_list_numbers("/proc", &pids))
		return true;
	vec_for_each(pid, &pids)
		if (*pid != known && *pid != getpid() && shared_pool_is_mapped_by(pool, *pid))
			return true;
	return false;
}

size_t shared_pool_touched_cells(const struct shared_pool *pool, uint32_t number, size_t known)
{
	uint64_t page_end =
		align_up(BLOCK_HEADER_SIZE + known * EVENT_SIZE + 1, (uint64_t)getpagesize());
	off_t start = (off_t)number * BLOCK_SIZE;
	off_t data = lseek(pool->fd, start + (off_t)page_end, SEEK_DATA);

	if (page_end < BLOCK_SIZE && (data < 0 ? errno == ENXIO : data >= start + BLOCK_SIZE))
		return (page_end - BLOCK_HEADER_SIZE) / EVENT_SIZE;
	return BLOCK_CELLS;
}

uint32_t shared_pool_take(struct shared_pool *pool)
{
	for (uint32_t number = 1; number < pool->block_count; number++) {
		uint64_t bit = 1ULL << number % 64, *word = &pool->header->taken[number / 64];

		if (!(shared_load(word) & bit) &&
		    !(__atomic_fetch_or(word, bit, __ATOMIC_SEQ_CST) & bit))
			return number;
	}
	return 0;
}

void shared_pool_release(struct shared_pool *pool, uint32_t number, size_t used_size)
{
	if (pool->is_closing)
		return;
	memset(shared_pool_block(pool, number), 0, MIN(used_size, BLOCK_SIZE));
	pool->is_claimed[number] = false;
	__atomic_fetch_and(&pool->header->taken[number / 64], ~(1ULL << number % 64),
			   __ATOMIC_SEQ_CST);
	pool->released++;
}

void shared_pool_take_news(struct shared_pool *pool, struct block_numbers *out)
{
	struct pool *header = pool->header;

	if (!shared_load(&header->has_news) || !shared_exchange(&header->has_news, 0))
		return;
	for (uint32_t first = 0; first < pool->block_count; first += 64) {
		uint64_t *word = &header->news[first / 64];

		for (uint64_t bits = shared_load(word) ? shared_exchange(word, 0) : 0; bits;
		     bits &= bits - 1)
			if (shared_pool_has(pool, first + (uint32_t)__builtin_ctzll(bits)))
				vec_push(out, first + (uint32_t)__builtin_ctzll(bits));
	}
}

static void wake_writers(struct pool *header)
{
	shared_store(&header->starved, 0);
	shared_add(&header->releases, 1);
	futex_wake_all(&header->releases);
}

void shared_pool_relieve(struct shared_pool *pool)
{
	if (pool->released < pool->slack / 2)
		return;
	pool->released = 1;
	wake_writers(pool->header);
}

static bool has_free_block(const struct pool *header, uint32_t limit)
{
	for (uint32_t number = 1; number < limit; number++)
		if (!(shared_load(&header->taken[number / 64]) >> number % 64 & 1))
			return true;
	return false;
}

void shared_pool_supply(struct shared_pool *pool, size_t held)
{
	struct pool *header = pool->header;
	bool is_starved = shared_load(&header->starved);
	uint32_t limit = (uint32_t)MIN(1 + held + pool->slack + pool->extra, pool->block_count);
	bool is_stuck = is_starved && !pool->released && !has_free_block(header, limit);

	if (is_stuck && limit < pool->block_count)
		pool->extra++;
	if (header->block_limit != limit)
		shared_store(&header->block_limit, limit);
	if (is_starved || pool->released)
		shared_store(&header->exhausted, is_stuck && limit == pool->block_count);
	pool->released = 0;
	if (is_starved)
		wake_writers(header);
}

void shared_pool_sleep(struct shared_pool *pool, uint32_t rung, uint64_t ns, bool dozes)
{
	struct timespec timeout = { (time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND) };

	if (dozes)
		shared_store(&pool->header->dozing, 1);
	syscall(SYS_futex, &pool->header->doorbell, FUTEX_WAIT, rung, &timeout);
	if (dozes)
		shared_store(&pool->header->dozing, 0);
}
