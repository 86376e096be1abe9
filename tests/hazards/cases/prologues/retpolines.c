// Indirect calls and returns go through thunks that overwrite or drop a return address.
// On aarch64 an indirect call goes through a thunk inside its own function.
// calls: dispatch=20 leaf=20
// nests: main>dispatch dispatch>leaf
// flags on x86_64: -fcf-protection=none -mindirect-branch=thunk -mfunction-return=thunk
// flags on aarch64: -mharden-sls=all
// builds: O0 ubuntu Os
#include "hazard.h"

KEEP u64 dispatch(u64 (*function)(u64), u64 x) { return function(x * 1001) + 1; }

int main(void)
{
	for (int i = 0; i < 20; i++)
		printf("%lu\n", dispatch(leaf, i));
}
