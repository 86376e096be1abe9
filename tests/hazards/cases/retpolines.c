// Indirect calls and returns go through thunks that overwrite or drop a return address.
// calls: dispatch=20 leaf=20
// nests: main>dispatch dispatch>leaf
// flags: -fcf-protection=none -mindirect-branch=thunk -mfunction-return=thunk
// builds: O0 ubuntu Os
// cpu: x86_64
#include "hazard.h"

KEEP u64 dispatch(u64 (*function)(u64), u64 x) { return function(x * 1001) + 1; }

int main(void)
{
	for (int i = 0; i < 20; i++)
		printf("%lu\n", dispatch(leaf, i));
}
