/*
 * python_switch: has a running process set or remove its hooks in Python (ORDER_PYTHON).
 *
 * They are set while the recorder takes events, and removed once it has stopped. A thread in the
 * process does that when it gets the GIL, and is waited for only briefly.
 */
#pragma once

#include "recorder/attach/orders.h"

/* It does nothing for a process without Python. */
void python_switch(struct recorder *recorder, struct target *target);
