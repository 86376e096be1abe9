// Frames of a megabyte, and ones that alloca grows, are no switch of stack.
// calls: huge=15 growing=5 leaf=20
// nests: main>huge huge>huge huge>growing huge>leaf growing>leaf
#include "hazard.h"

KEEP u64 growing(size_t size)
{
	volatile char *memory = __builtin_alloca(size);
	memory[0] = 1;
	return leaf(size) + memory[0];
}

KEEP u64 huge(int levels)
{
	volatile char memory[1 << 20];
	memory[0] = levels;
	u64 x = levels ? huge(levels - 1) : growing(2 << 20);
	return leaf(x) + memory[0];
}

int main(void)
{
	for (int i = 0; i < 5; i++)
		printf("%lu\n", huge(2));
}
