/* script_sink: runs the script of -S on the calls while they are being recorded. */
#pragma once

#include "trace/sink.h"
#include "views/script/script.h"

struct script_sink;

/* The script is loaded when the sink is started. `script` must last. */
struct script_sink *script_sink_new(const struct script_start *script, struct sink **out);

/* Ends the script and frees the sink, which may be NULL. Returns the script's failure, if any. */
struct error *script_sink_close(struct script_sink *sink);
