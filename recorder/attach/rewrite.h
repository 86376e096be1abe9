/*
 * rewrite: runs a patch transaction (wire/transaction.h) on another process, from outside.
 *
 * Every thread of the target must be halted. The tool may be killed at any point: each change is
 * written whole or not at all.
 */
#pragma once

#include "recorder/attach/orders.h"

/* transaction_apply() of the order's changes. False with errno set. */
bool rewrite_apply(struct target *target, const struct order_outcome *orders);

/* transaction_revert() of the order's changes. */
void rewrite_take_back(struct target *target, const struct order_outcome *orders);

/*
 * If `moves` has the thread's pc as a key, the thread goes on at that key's value. The same is done
 * for each pc that a signal's frame on its `stack` has saved.
 */
void rewrite_move_thread(struct target *target, struct halted_thread *thread,
			 const struct bytes *stack, const struct map *moves);
