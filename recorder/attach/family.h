/* family: attaches to the processes that -p names, and with --children to their descendants. */
#pragma once

#include "recorder/recorder.h"

/* Appends them, each after its parent. calltrail and what it has started are left out. */
void family_list(const struct recorder_config *config, struct ids *out);

/* Fails if a process that was named cannot be attached to. Any other becomes a gap. */
struct error *family_attach(struct recorder *recorder, size_t *count);

bool family_lives(const struct ids *pids);

/* After the recording: says so if the calls that it lacks may be those of children. */
void family_suggest_children(const struct recorder *recorder);
