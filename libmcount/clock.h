/* clock: the time in ns, through the vDSO. */
#pragma once

#include <time.h>

#include "wire/welcome.h"

void clock_start(const struct welcome *welcome, uint64_t vdso);

/* The program has made the CPU's counter fault, and with it the vDSO. */
void clock_give_up(void);
bool clock_is_given_up(void);

/* 0 once it is given up. */
uint64_t clock_read(clockid_t clock);
