// Like a daemon, the program closes every descriptor, reuses the numbers and changes directory.
// calls: work=2 leaf=400000
#include "hazard.h"
#include <sys/mman.h>
#include <sys/syscall.h>

KEEP void *work(void *seed)
{
	u64 x = (u64)seed;
	for (int i = 0; i < 200000; i++)
		x = leaf(x);
	return (void *)x;
}

int main(void)
{
	for (int fd = 3; fd < 1024; fd++)
		close(fd);
	CHECK(chdir("/") == 0);
	for (int fd = 3; fd < 40; fd++)
		CHECK(syscall(SYS_memfd_create, "private", 0) == fd);
	printf("%lu\n", (u64)work(NULL));
	printf("%lu\n", join_thread(start_thread(work, 1)));
	for (int fd = 3; fd < 40; fd++)
		CHECK(lseek(fd, 0, SEEK_END) == 0);
}
