/* start: joins the recorder as the program starts. If anything fails, the program runs untraced. */
#pragma once

#include "wire/order.h"

/*
 * Called once by a loader's run of the constructors. `first_environment` is the one that the kernel
 * made. `is_first` is false if some constructor may have run already.
 */
void start_loaded(char **environment, char **first_environment, bool is_first);

/* For ORDER_START. */
bool start_mapped(const struct order *order);
