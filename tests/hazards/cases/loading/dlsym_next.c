// dlsym(RTLD_NEXT) picks its answer by return address, even when reached by a tail call.
// calls: find_in_program=1 find_in_library=1
// library: next
// link: -lnext -rdynamic
// options: -P .@libnext
#include "hazard.h"

#ifdef LIBRARY
int which(void) { return 2; }

KEEP void *find_in_library(const char *name) { return dlsym(RTLD_NEXT, name); }

int library_has_next(void) { return find_in_library("which") != NULL; }
#else
int library_has_next(void);
int which(void) { return 1; }

KEEP void *find_in_program(const char *name) { return dlsym(RTLD_NEXT, name); }

int main(void)
{
	int (*next)(void) = find_in_program("which");
	CHECK(next && next() == 2);
	CHECK(!library_has_next());
	puts("resolved");
}
#endif
