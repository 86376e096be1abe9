/* thin_shell: notices an executable that only starts a library, as python does with libpython. */
#pragma once

#include "patch/planner.h"

/* The library that the executable seems to be a shell of, by their sizes; or NULL. */
const struct module_file *thin_shell_library(const struct module_list *modules);
