/*
 * session: the time during which this process writes to one recorder.
 *
 * It is opened as the program starts or by ORDER_JOIN, and closed by ORDER_LEAVE. A process may
 * have several, one after another.
 */
#pragma once

#include "wire/welcome.h"

/* Takes the pool, and closes the descriptor. */
bool session_open(int descriptor, const struct welcome *welcome, uint64_t vdso);

/* Until session_close(), even if the recorder has gone. */
bool session_is_open(void);

/* Only while all other threads are stopped. */
void session_close(void);
