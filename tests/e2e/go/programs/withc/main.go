// Go calls C, which calls Go again: from the same goroutine, and from a thread of its own.
package main

/*
#include <pthread.h>
#include <unistd.h>

extern int callback(int);

static __attribute__((noipa)) int c_leaf(int n) { return n + 1; }
static __attribute__((noipa)) int c_outer(int n) { return c_leaf(callback(n)) + 1; }
static __attribute__((noipa)) void *c_thread(void *unused) { c_outer(0); c_leaf(0); return 0; }

static __attribute__((noipa)) void c_spawn(void)
{
	pthread_t thread;

	pthread_create(&thread, 0, c_thread, 0);
	pthread_join(thread, 0);
}
*/
import "C"

import (
	"fmt"
	"runtime"
)

//go:noinline
func inner(n C.int) C.int {
	runtime.Gosched()
	if n > 0 {
		return C.c_outer(n - 1)
	}
	return C.c_leaf(n)
}

//export callback
//go:noinline
func callback(n C.int) C.int { return inner(n) + 1 }

func main() {
	fmt.Println(C.c_outer(1))
	for i := 0; i < 3; i++ {
		C.c_spawn()
	}
}
