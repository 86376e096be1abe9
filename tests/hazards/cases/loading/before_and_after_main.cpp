// Calls from constructors, atexit handlers, destructors and thread-local destructors.
// calls: constructor=1 at_exit=1 destructor=1 key_destructor=1 worker=1 announce=9
#include "hazard.h"

KEEP void announce(const char *what) { printf("in %s\n", what); }

struct Noisy {
	const char *name;
	~Noisy() { announce(name); }
};

static Noisy global{ "global object" };
static thread_local Noisy per_thread{ "thread_local object" };
static pthread_key_t key;

KEEP __attribute__((constructor)) void constructor() { announce("constructor"); }
KEEP __attribute__((destructor)) void destructor() { announce("destructor"); }
KEEP void at_exit() { announce("atexit"); }
KEEP void key_destructor(void *) { announce("key destructor"); }

KEEP void *worker(void *)
{
	announce("worker");
	pthread_setspecific(key, per_thread.name);
	return nullptr;
}

int main()
{
	atexit(at_exit);
	pthread_key_create(&key, key_destructor);
	join_thread(start_thread(worker, 0));
	announce(per_thread.name);
}
