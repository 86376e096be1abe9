/*
 * orders: makes a target's libmcount carry out an order (wire/order.h), in a borrowed thread.
 *
 * The lists that come back are copied out of the process, and are as untrusted as its memory.
 */
#pragma once

#include "recorder/attach/target.h"
#include "recorder/recorder.h"

struct order_outcome {
	enum order_result result;
	VEC(struct code_change) changes;
	VEC(struct code_move) moves;
};

void order_outcome_free(struct order_outcome *outcome);

/* Makes the recorder go on working during a wait for a thread, which may send it requests. */
void keep_recorder_working(struct halt_timeout *timeout, struct recorder *recorder);

/*
 * The remote call's data must have room for the order. With `holds_lists`, glibc's lists are
 * locked meanwhile, so no module is loaded or unloaded.
 */
struct error *order_give(const struct target *target, struct remote_call *remote,
			 struct order *order, bool holds_lists, struct order_outcome *out);

struct order_input {
	void *items;
	size_t count, item_size;
};

/* While all threads are halted. The input comes back as the order has left it. */
struct error *order_give_halted(struct target *target, struct order order, struct order_input input,
				struct order_outcome *out);
