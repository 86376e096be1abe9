// Generated code with no unwind tables calls a traced function from ever new places.
// calls: leaf=300000
// nests: main>leaf
#include "hazard.h"
#include <sys/mman.h>

#define SITES 300000

// push %rbx; mov %rsi, %rbx
X86(static const unsigned char enter[] = { 0x53, 0x48, 0x89, 0xf3 });
// call *%rbx; mov %rax, %rdi
X86(static const unsigned char site[] = { 0xff, 0xd3, 0x48, 0x89, 0xc7 });
// pop %rbx; ret
X86(static const unsigned char leave[] = { 0x5b, 0xc3 });

// stp x19, x30, [sp, -16]!; mov x19, x1
ARM(static const unsigned enter[] = { 0xa9bf7bf3, 0xaa0103f3 });
// blr x19
ARM(static const unsigned site[] = { 0xd63f0260 });
// ldp x19, x30, [sp], 16; ret
ARM(static const unsigned leave[] = { 0xa8c17bf3, 0xd65f03c0 });

int main(void)
{
	size_t size = sizeof enter + SITES * sizeof site + sizeof leave;
	char *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	char *end = mempcpy(code, enter, sizeof enter);
	for (int i = 0; i < SITES; i++)
		end = mempcpy(end, site, sizeof site);
	memcpy(end, leave, sizeof leave);
	CHECK(mprotect(code, size, PROT_READ | PROT_EXEC) == 0);
	printf("%lu\n", ((u64(*)(u64, u64(*)(u64)))code)(1, leaf));
}
