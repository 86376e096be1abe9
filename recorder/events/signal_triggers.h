/* signal_triggers: --signal, by which a signal sent to the program switches or ends the tracing. */
#pragma once

#include "trace/filter/filter_switches.h"

#define HIGHEST_SIGNAL 64

struct signal_triggers {
	uint64_t mask;                        /* bit N - 1 for signal N */
	uint32_t actions[HIGHEST_SIGNAL + 1]; /* enum action */
};

/* Adds SIG@ACTION, or several joined by ";". */
struct error *signal_triggers_parse(struct signal_triggers *triggers, const char *text);

void signal_triggers_fire(const struct signal_triggers *triggers, uint64_t number,
			  struct filter_switches *switches, uint64_t time);
