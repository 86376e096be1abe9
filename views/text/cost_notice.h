/* cost_notice: tells the user how much of the tracer's own cost a view took out of its times. */
#pragma once

#include "analysis/analysis.h"
#include "views/output.h"

/* Call it after a walk and before any other text. It says nothing of a negligible amount. */
void cost_notice(const struct analysis *analysis, struct output *output);
