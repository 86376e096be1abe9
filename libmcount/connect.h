/*
 * connect: finds the recorder and takes the pool from it. This is libmcount's side of
 * wire/welcome.h. Only the pool's descriptor stays open.
 */
#pragma once

#include "wire/welcome.h"

/*
 * Returns the pool's descriptor, or -1 if the recorder is gone. `socket` leads to the recorder
 * already, or is -1; it is closed.
 */
int connect_to_recorder(const char *invitation, long socket, struct welcome *welcome);
