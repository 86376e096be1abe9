// The executable defines malloc, so a tracer that allocates would call traced, non-reentrant code.
// calls: work=2 leaf=200000
#include "hazard.h"

static _Alignas(16) char arena[256 << 20];
static size_t used;
static __thread volatile u64 allocations;

KEEP void *malloc(size_t size)
{
	size_t start = __atomic_fetch_add(&used, (size + 31) & ~15ul, __ATOMIC_RELAXED);
	if (size > sizeof arena || start + size + 16 > sizeof arena)
		return NULL;
	allocations++;
	memcpy(arena + start, &size, sizeof size);
	return arena + start + 16;
}

static void *(*volatile allocate)(size_t) = malloc;

KEEP void free(void *block) { (void)block; }
KEEP void *calloc(size_t count, size_t size) { return allocate(count * size); }

KEEP void *realloc(void *old, size_t size)
{
	size_t old_size = old ? ((size_t *)old)[-2] : 0;
	void *block = allocate(size);
	return old && block ? memcpy(block, old, old_size < size ? old_size : size) : block;
}

KEEP void *work(void *seed)
{
	u64 x = (u64)seed, before = allocations;
	for (int i = 0; i < 100000; i++)
		x = leaf(x + (allocate(8) != NULL));
	CHECK(allocations - before == 100000);
	return (void *)x;
}

int main(void)
{
	printf("%lu\n", (u64)work(NULL));
	printf("%lu\n", join_thread(start_thread(work, 1)));
}
