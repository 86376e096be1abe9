/*
 * dispatch: the callbacks of arch/runtime.h. They handle a site's first call, a full block, a
 * capture and a tap. They run on the program's stack, perhaps in a signal handler.
 */
#pragma once

void dispatch_start(void);
