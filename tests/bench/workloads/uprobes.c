// `uprobes OFFSET PROGRAM ARGS...` runs a program with kernel probes on the entry and the return of
// the function at that file offset. The probes apply to that one process, and only count. It prints
// both counts last. Where the kernel gives no probes, it says why and exits with REFUSED.
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define REFUSED 77
#define PMU "/sys/bus/event_source/devices/uprobe/"

static unsigned read_number(const char *path, const char *format)
{
	FILE *file = fopen(path, "r");
	unsigned number;

	if (!file || fscanf(file, format, &number) != 1) {
		perror(path);
		exit(REFUSED);
	}
	fclose(file);
	return number;
}

static int open_probe(pid_t pid, const char *program, uint64_t offset, uint64_t is_return)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = read_number(PMU "type", "%u"),
		.config = is_return << read_number(PMU "format/retprobe", "config:%u"),
		.uprobe_path = (uintptr_t)program,
		.probe_offset = offset,
	};
	int probe = (int)syscall(SYS_perf_event_open, &attr, pid, -1, -1, 0);

	if (probe < 0) {
		perror("perf_event_open");
		exit(REFUSED);
	}
	return probe;
}

static unsigned long long read_count(int probe)
{
	unsigned long long count;

	return read(probe, &count, sizeof(count)) == sizeof(count) ? count : 0;
}

int main(int argc, char **argv)
{
	int go[2], status;
	char byte = 0;

	if (argc < 3 || pipe(go))
		return 1;

	pid_t child = fork();

	if (child < 0)
		return 1;
	if (!child) {
		close(go[1]);
		if (read(go[0], &byte, 1) == 1)
			execv(argv[2], argv + 2);
		_exit(1);
	}

	uint64_t offset = strtoull(argv[1], NULL, 0);
	int entries = open_probe(child, argv[2], offset, 0);
	int returns = open_probe(child, argv[2], offset, 1);

	if (write(go[1], &byte, 1) != 1 || waitpid(child, &status, 0) != child)
		return 1;
	printf("%llu %llu\n", read_count(entries), read_count(returns));
	return status != 0;
}
