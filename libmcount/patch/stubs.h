/*
 * stubs: makes a module's hooks, and for each a stub followed by the function's moved code.
 *
 * They lie in new pages within a jump's reach of the module, which are sealed before anything leads
 * there. The module's own code is only read. For patch.c, once for each module.
 */
#pragma once

#include "libmcount/patch/patcher.h"

/* False, with the failure reported, if the module can have none. Uses vector registers. */
bool stubs_make(struct patcher *patcher);
