/* record: the command, for others to run too. */
#pragma once

#include "analysis/relay.h"
#include "cmds/command.h"
#include "cmds/options/record_options.h"

/*
 * Runs and records the program that `invocation` names, and sets how the tool is to end. With an
 * `unnamed_file`, the recording gets no name, and that is its descriptor. `*has_recorded` says
 * whether there is a recording, which may be so even after an error.
 */
struct error *record_program(const struct record_args *args, struct invocation *invocation,
			     int *unnamed_file, bool *has_recorded);

/* The same, but the calls go to a relay and none is stored. */
struct error *record_relay(struct record_args *args, struct invocation *invocation,
			   struct relay *relay);
