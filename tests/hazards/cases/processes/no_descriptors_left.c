// The program can open no file when it starts a thread and a child.
// calls: worker=2 leaf=2
#include "hazard.h"
#include <sys/resource.h>

KEEP void *worker(void *seed) { return (void *)(leaf((u64)seed) % 100); }

int main(void)
{
	CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, 0 }) == 0);
	printf("%lu\n", join_thread(start_thread(worker, 1)));
	pid_t child = fork();
	if (child == 0)
		_exit((u64)worker((void *)2));
	printf("%d\n", wait_for(child));
}
