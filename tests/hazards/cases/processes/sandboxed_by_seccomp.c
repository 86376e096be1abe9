// The program allows itself no system call but read, write and exit, and goes on.
// calls: confined=1
#include "hazard.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

KEEP u64 confined(u64 x)
{
	for (int i = 0; i < 1000000; i++)
		x = leaf(x);
	return x + 1;
}

int main(void)
{
	// Any other call fails with EPERM.
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_read, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_write, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_exit_group, 1, 0),
		BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof rules / sizeof *rules, rules };
	char line[32];

	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	SKIP_UNLESS(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
	_exit(write(1, line, snprintf(line, sizeof line, "%lu\n", confined(1))) < 0);
}
