/* thin_shell: notices an executable that only starts a library, as python does with libpython. */
#pragma once

#include "cmds/record/planner.h"

/* A sentence with the -P that would trace the library, for the caller to free; or NULL. */
char *thin_shell_hint(const struct module_list *modules);
