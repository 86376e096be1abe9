/* connect: libmcount's side of wire/welcome.h. */
#pragma once

#include "wire/welcome.h"

/* Returns the pool's descriptor, or -1 if this process is not invited or the recorder is gone. */
int connect_to_recorder(char **environment, struct welcome *welcome);
