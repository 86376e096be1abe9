/*
 * pauses: keeps --overhead before 3.12, where Python reports every call or none.
 *
 * When the reports of calls that are not even timed have used up the budget, all tracing of Python
 * pauses until that is made up for. A thread of ours sleeps meanwhile, and then resumes it.
 */
#pragma once

#include "utils/base.h"

/* `resume` is called with the GIL, unless python_pauses_start() has been called again by then. */
void python_pauses_start(void (*resume)(void));

/* There have been so many more such calls. True if a pause has begun, and the caller must stop. */
bool python_pauses_spend(unsigned calls);
