// The program overwrites its arguments and environment with a title, as servers do, and then forks.
// needs: dlopen
// calls: worker=2 leaf=2
#include "hazard.h"

KEEP void *worker(void *seed) { return (void *)(leaf((u64)seed) % 100); }

int main(int argc, char **argv)
{
	for (char **entry = environ; *entry; entry++) {
		char *original = *entry;
		*entry = strdup(original);
		memset(original, 'x', strlen(original));
	}
	memset(argv[0], 'x', strlen(argv[0]));
	CHECK(dlopen("libm.so.6", RTLD_NOW));
	pid_t child = fork();
	if (child == 0)
		_exit(join_thread(start_thread(worker, 1)));
	printf("%d %lu\n", wait_for(child), (u64)worker((void *)2));
}
