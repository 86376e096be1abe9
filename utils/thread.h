/* thread: starts a worker that takes no signals but its own faults. The rest go to the main one. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* False if there can be no more threads. */
bool thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument);
