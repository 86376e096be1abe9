// As LuaJIT does, the program finds its frames by the addresses that the unwinder gives them.
// needs: glibc
// calls: outer=1 inner=1 by_tail_call=1
#include "hazard.h"
#include <unwind.h>

static u64 frames[2];

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *found)
{
	u64 address = _Unwind_GetCFA(context);
	*(int *)found += (address == frames[0]) + (address == frames[1]);
	return _URC_NO_REASON;
}

KEEP int inner(void)
{
	int found = 0;
	frames[0] = (u64)__builtin_dwarf_cfa();
	_Unwind_Backtrace(visit, &found);
	return found;
}

KEEP int by_tail_call(void) { return inner(); }

KEEP int outer(void)
{
	frames[1] = (u64)__builtin_dwarf_cfa();
	return by_tail_call() * 1001;
}

int main(void) { CHECK(outer() == 2002); }
