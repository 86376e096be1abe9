// A profiler's walk up the frame pointers finds each frame, and the unwinder each caller.
// needs: glibc
// calls: descend=6 walk=1
// flags: -fno-omit-frame-pointer
#include "hazard.h"
#include <unwind.h>

static void *top;

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *count)
{
	++*(int *)count;
	return _URC_NO_REASON;
}

KEEP void walk(void)
{
	int by_pointer = 0, by_unwinder = 0;
	for (void **frame = __builtin_frame_address(0); frame != top; frame = *frame)
		by_pointer++;
	_Unwind_Backtrace(count_frame, &by_unwinder);
	printf("%d %d\n", by_pointer, by_unwinder);
}

KEEP void descend(int levels)
{
	levels ? descend(levels - 1) : walk();
	NO_TAIL_CALL();
}

int main(void)
{
	top = __builtin_frame_address(0);
	descend(5);
}
