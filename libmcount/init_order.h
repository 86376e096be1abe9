/*
 * init_order: gets libmcount started before every other library's constructors.
 *
 * It is linked with -z initfirst, but glibc honours that only for the last library that has it,
 * which before 2.34 is libpthread. So while the loader relocates libmcount, the entry of that
 * library's dynamic section that names its first initialiser is pointed at libmcount.
 */
#pragma once

#include "utils/base.h"

/* As glibc calls a constructor. */
typedef void initialiser(int count, char **arguments, char **environment);

/*
 * Called once, and only under glibc's loader. `is_first` is false if some constructor may have run
 * already.
 */
void runtime_start(int count, char **arguments, char **environment, bool is_first);
