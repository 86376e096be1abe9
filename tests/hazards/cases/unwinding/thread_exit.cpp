// pthread_exit unwinds traced frames and must run their destructors.
// calls: worker=4 middle=4 quit=4 release=8
#include "hazard.h"

KEEP void release(u64 id) { printf("release %lu\n", id); }

struct Guard {
	u64 id;
	~Guard() { release(id); }
};

KEEP void quit(u64 id) { pthread_exit((void *)(id * 1001)); }

KEEP void middle(u64 id)
{
	Guard guard{ id + 100 };
	quit(id);
}

KEEP void *worker(void *id)
{
	Guard guard{ (u64)id };
	middle((u64)id);
	return nullptr;
}

int main()
{
	for (int i = 1; i <= 4; i++)
		printf("%lu\n", join_thread(start_thread(worker, i)));
}
