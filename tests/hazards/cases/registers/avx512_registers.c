// Arguments and results fill zmm registers, over enough calls to reach a tracer's slow paths.
// calls: blend=200000
// cpu: x86_64
#include "hazard.h"

#define AVX512 __attribute__((target("avx512f")))
typedef u64 vec __attribute__((vector_size(64)));

KEEP AVX512 vec blend(vec a, vec b, vec c, vec d, vec e, vec f, vec g, vec h)
{
	return ((a + b) ^ (c + d)) + ((e + f) ^ (g + h));
}

KEEP AVX512 void *work(void *unused)
{
	vec v = { 1, 2, 3, 4, 5, 6, 7, 8 };
	for (u64 i = 0; i < 100000; i++)
		v += blend(v, v + 1, v >> 2, v + i, v << 4, v + 5, v >> 6, v + 7);
	for (int lane = 0; lane < 8; lane++)
		printf("%lu\n", v[lane]);
	return unused;
}

int main(void)
{
	SKIP_UNLESS(__builtin_cpu_supports("avx512f"));
	work(NULL);
	join_thread(start_thread(work, 0));
}
