// A fault handler leaves by siglongjmp, abandoning itself and the frames that it interrupted.
// calls: probe=20 read_word=20 on_fault=20 leaf=20
// nests: main>probe probe>read_word read_word>on_fault probe>leaf
#include "hazard.h"
#include <sys/mman.h>

static sigjmp_buf recover;

KEEP void on_fault(int number) { siglongjmp(recover, number * 1001); }

KEEP u64 read_word(volatile u64 *page, u64 i) { return page[i * 1001 % 512] + 1; }

KEEP u64 probe(u64 *page, u64 i)
{
	if (sigsetjmp(recover, 1))
		return leaf(i) + 1;
	return read_word(page, i) + 1;
}

int main(void)
{
	u64 *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	signal(SIGSEGV, on_fault);
	for (int i = 0; i < 20; i++)
		printf("%lu\n", probe(page, i));
}
