/* rewrite: changes a target's code, and moves its threads out of the way. All are halted. */
#pragma once

#include "recorder/attach/orders.h"

/* Each byte must be as before or as after. Otherwise false, with errno set, and nothing changed. */
bool rewrite_apply(struct target *target, const struct order_outcome *orders);

/* Moves threads off islands. Leaves alone whatever someone else has changed or unmapped since. */
void rewrite_take_back(struct target *target, const struct order_outcome *orders);

/* `moves` has each code_move. Also moves the place to which a signal's handler will return. */
void rewrite_move_thread(struct target *target, struct halted_thread *thread,
			 const struct bytes *stack, const struct map *moves);
