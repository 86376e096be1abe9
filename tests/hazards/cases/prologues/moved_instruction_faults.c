// A function's first instruction faults; the handler mends the page, and the instruction reruns.
// calls: store=10 on_fault=10
// nests: main>store store>on_fault
#include "hazard.h"
#include <sys/mman.h>

static u64 *page;

u64 store(u64 *where, u64 value);
X86(ASM(FUNC(store, "mov %rsi, (%rdi); imul $1001, (%rdi), %rax; ret")));
ARM(ASM(FUNC(store, "str x1, [x0]; ldr x0, [x0]; ret")));

KEEP void on_fault(int number) { CHECK(mprotect(page, 4096, PROT_READ | PROT_WRITE) == 0); }

int main(void)
{
	page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	signal(SIGSEGV, on_fault);
	for (int i = 0; i < 10; i++) {
		printf("%lu\n", store(page, i));
		mprotect(page, 4096, PROT_NONE);
	}
}
