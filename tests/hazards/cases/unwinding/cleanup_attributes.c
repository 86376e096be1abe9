// Functions of C with cleanup attributes are left by pthread_exit, through a tail call.
// needs: glibc
// calls: worker=10 forward=10 quit=10 release=20
// nests: worker>forward forward>quit
// flags: -fexceptions
#include "hazard.h"

KEEP void release(int *id) { printf("release %d\n", *id); }

KEEP void quit(u64 x)
{
	__attribute__((cleanup(release))) int inner = 2;
	pthread_exit((void *)x);
}

KEEP void forward(u64 x) { quit(x * 1001); }

KEEP void *worker(void *seed)
{
	__attribute__((cleanup(release))) int outer = 1;
	forward((u64)seed);
	return NULL;
}

int main(void)
{
	for (int i = 0; i < 10; i++)
		printf("%lu\n", join_thread(start_thread(worker, i)));
}
