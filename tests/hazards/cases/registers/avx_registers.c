// Arguments and results fill ymm registers, over enough calls to reach a tracer's slow paths.
// calls: blend=200000
// cpu: x86_64
#include "hazard.h"

#define AVX2 __attribute__((target("avx2")))
typedef u64 vec __attribute__((vector_size(32)));

KEEP AVX2 vec blend(vec a, vec b, vec c, vec d, vec e, vec f, vec g, vec h)
{
	return ((a + b) ^ (c + d)) + ((e + f) ^ (g + h));
}

KEEP AVX2 void *work(void *unused)
{
	vec v = { 1, 2, 3, 4 };
	for (u64 i = 0; i < 100000; i++)
		v += blend(v, v + 1, v >> 2, v + i, v << 4, v + 5, v >> 6, v + 7);
	printf("%lu %lu %lu %lu\n", v[0], v[1], v[2], v[3]);
	return unused;
}

int main(void)
{
	SKIP_UNLESS(__builtin_cpu_supports("avx2"));
	work(NULL);
	join_thread(start_thread(work, 0));
}
