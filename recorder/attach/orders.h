/* orders: has a target's libmcount obey (wire/order.h). */
#pragma once

#include "recorder/attach/target.h"
#include "recorder/recorder.h"

struct order_outcome {
	enum order_result result;
	VEC(struct code_change) changes;
	VEC(struct code_move) moves;
};

void order_outcome_free(struct order_outcome *outcome);

/* The recorder is kept at work during the remote call's calls, for they may ask it something. */
void keep_recorder_working(struct remote_call *remote, struct recorder *recorder);

/* The remote call's data must hold the order. With `holds_lists`, no module can come or go
 * meanwhile. */
struct error *order_give(const struct target *target, struct remote_call *remote,
			 struct order *order, bool holds_lists, struct order_outcome *out);

/* While all threads are halted. `places` go with ORDER_BEGIN, and come back changed. */
struct error *order_give_halted(struct target *target, struct order order,
				struct return_place *places, size_t place_count,
				struct order_outcome *out);
