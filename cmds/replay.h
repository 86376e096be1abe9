/* replay: the command's options, which live takes too. */
#pragma once

#include "cmds/command.h"
#include "cmds/options/view_options.h"
#include "views/text/replay/replay.h"

/* Fills a struct replay_options. */
extern const struct option_spec replay_option_table[];
