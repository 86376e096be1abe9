/* follow: `live --follow`, which prints the calls while the program runs. */
#pragma once

#include "cmds/options/record_options.h"
#include "cmds/replay.h"

struct error *follow_run(struct record_args *record, const struct replay_options *replay,
			 struct invocation *invocation);
