/* steering: changes what a running recording selects. */
#pragma once

#include "recorder/recorder.h"
#include "utils/words.h"

struct steering {
	struct recorder *recorder;
	struct filter_options filter; /* as it is now */
	struct words texts;           /* which the later items point into */
};

void steering_start(struct steering *steering, struct recorder *recorder);
void steering_free(struct steering *steering);

/*
 * `encoded` is a change (change.h). Items add to the earlier ones, and the other settings
 * replace theirs. -P and -U concern `pid` alone. `notices` gets lines for the user.
 */
struct error *steering_apply(struct steering *steering, pid_t pid, struct cursor encoded,
			     struct bytes *notices);
