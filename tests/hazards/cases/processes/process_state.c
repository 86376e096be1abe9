// Descriptors, signal settings, limits and the number of threads are as the program expects.
// calls: describe=2 leaf=200000
#include "hazard.h"
#include <sys/resource.h>

KEEP void describe(void)
{
	static const char *const keys[] = { "Name",      "Umask",      "Threads",
					    "SigBlk",    "SigIgn",     "SigCgt",
					    "TracerPid", "NoNewPrivs", "Cpus_allowed" };
	char line[256];
	FILE *status = fopen("/proc/self/status", "r");
	while (fgets(line, sizeof line, status))
		for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
			if (strncmp(line, keys[i], strlen(keys[i])) == 0)
				fputs(line, stdout);
	fclose(status);

	for (int fd = 0; fd < 1100; fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			printf("descriptor %d\n", fd);
	for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
		struct rlimit limit;
		getrlimit(resource, &limit);
		printf("limit %d: %ld\n", resource, limit.rlim_cur);
	}
	stack_t alternate;
	sigaltstack(NULL, &alternate);
	printf("nice %d, altstack %d, dlerror %d\n", getpriority(PRIO_PROCESS, 0),
	       alternate.ss_flags, !!dlerror());
}

int main(void)
{
	printf("errno %d\n", errno);
	describe();
	for (int i = 0; i < 200000; i++)
		leaf(i);
	describe();
}
