// The fork and clone system calls, made without libc; parent and child then run side by side.
// calls: in_child=4 in_parent=4 leaf=80000
// nests: in_child>leaf in_parent>leaf
#include "hazard.h"
#include <sys/syscall.h>

static u64 many_leaves(u64 x)
{
	for (int i = 0; i < 10000; i++)
		x = leaf(x);
	return x;
}

static inline __attribute__((always_inline)) long fork_without_libc(long call, long flags)
{
	X86(__asm__ volatile("syscall" : "+a"(call) : "D"(flags), "S"(0) : "rcx", "r11", "memory"));
	ARM(__asm__ volatile("mov x8, %0; mov x0, %1; mov x1, 0; svc 0; mov %0, x0"
			     : "+r"(call) : "r"(flags) : "x0", "x1", "x8", "memory"));
	return call;
}

KEEP u64 in_child(u64 x) { return many_leaves(x * 1001) + 1; }
KEEP u64 in_parent(u64 x) { return many_leaves(x * 1003) + 1; }

int main(void)
{
	for (int i = 0; i < 4; i++) {
		long child = fork_without_libc(X86(i % 2 ? SYS_fork :) SYS_clone, SIGCHLD);
		if (child == 0)
			_exit(in_child(i) % 100);
		u64 x = in_parent(i);
		printf("%lu %d\n", x, wait_for(child));
	}
}
