/*
 * go_threads: says whether the halted threads of a Go program allow its code to change just now.
 *
 * A thread that does not is in a few instructions, so the caller lets it run and asks again.
 */
#pragma once

#include "recorder/attach/target.h"
#include "recorder/image.h"

/*
 * Not while the runtime holds a pc that is a key of `moves`, and that TAP_GO_PREEMPTION_ENDS would
 * not see.
 */
bool go_threads_allow_patching(struct target *target, const struct image *image,
			       const struct map *moves);

/* Whether none can still fault in moved code, which takes TAP_GO_SIGNAL. */
bool go_threads_have_left_hooks(struct target *target, const struct image *image);
