/* overhead_review: shows the budget the latest load, and carries out its moves. */
#pragma once

#include "recorder/recorder.h"

/* Between rounds, for it may stop the processes. */
void overhead_review(struct recorder *recorder);
