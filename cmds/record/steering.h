/* steering: changes what a running recording selects. */
#pragma once

#include "cmds/option_file.h"
#include "cmds/record/tracees.h"

struct steering {
	/* Set by the recorder. */
	struct tracees *tracees;
	bool has_ring;

	struct filter_options filter; /* as it is now */
	struct words words;           /* which its items point to */
	struct filter_rules
		*first_rules; /* once replaced: what is captured still depends on them */
};

void steering_start(struct steering *steering, const struct filter_options *filter);
void steering_free(struct steering *steering);

/*
 * `options` are words that each end in NUL. Items add to the earlier ones, and the other options
 * replace theirs. After an error nothing has changed. `notices` gets lines for the user.
 */
struct error *steering_apply(struct steering *steering, struct cursor options,
			     struct bytes *notices);
