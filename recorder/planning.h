/* planning: the recorder's answers to the planner: what to capture, and where its notices go. */
#pragma once

#include "patch/planner.h"
#include "recorder/events/tracees.h"

struct planner_callbacks planning_callbacks(struct tracees *tracees);
