/* clock: the time in ns, through the vDSO. Any thread may read it, also in a signal handler. */
#pragma once

#include <time.h>

#include "wire/welcome.h"

void clock_start(const struct welcome *welcome, uint64_t vdso);

/* The program has made the CPU's counter fault, and with it the vDSO. */
void clock_disable(void);
bool clock_is_disabled(void);

/* 0 once the clock is disabled. */
uint64_t clock_read(clockid_t clock);
