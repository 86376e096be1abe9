/*
 * info_json: writes the output of `info` as JSON. Facts keep the keys that they are stored under.
 */
#pragma once

#include "views/text/info/info_text.h"

void info_json(struct bytes *text, const struct recording *recording,
	       const struct walk_losses *losses, uint64_t counted_calls);
void info_json_machine(struct bytes *text, const struct catalog *catalog);
void info_json_tasks(struct bytes *text, const struct catalog *catalog);
