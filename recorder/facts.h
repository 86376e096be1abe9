/* facts: what a recording says about the run as a whole, for `info`. */
#pragma once

#include "recorder/recorder.h"
#include "recorder/run.h"

void facts_store_start(struct recorder *recorder, const struct program *program,
		       const char *command_line);
void facts_store_end(struct recorder *recorder, const struct run_outcome *outcome);
