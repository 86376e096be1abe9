/* session: the time during which this process writes to one recorder. */
#pragma once

#include "wire/welcome.h"

/* Takes the pool, and closes the descriptor. */
bool session_open(int descriptor, const struct welcome *welcome, uint64_t vdso);

/* Until session_close(), even if the recorder has gone. */
bool session_is_open(void);

/* Only while all other threads are stopped. */
void session_close(void);
