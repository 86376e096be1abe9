/* losses: puts into words what the traced processes have counted as missing. */
#pragma once

#include "recorder/events/tracees.h"

void losses_tell(const struct tracees *tracees);
