/*
 * monitoring: hears of calls through sys.monitoring, from 3.12 on.
 *
 * It takes a tool id that is free, and moves to another as soon as the program names that one.
 */
#pragma once

#include "utils/base.h"

/* For a new interpreter. */
bool python_monitoring_prepare(void);

bool python_monitoring_install(void);

/* It also removes itself at the first report after the tracing has ended. */
void python_monitoring_remove(void);

/* Places that were found not to matter are reported again. */
void python_monitoring_restart(void);

/* Whether another thread is in the middle of one of these. */
bool python_monitoring_is_busy(void);
