/*
 * inject: loads libmcount into a target, if need be, and makes it join the recorder.
 *
 * It borrows one thread, whose registers and errno it restores.
 */
#pragma once

#include "recorder/attach/orders.h"

/*
 * It patches nothing. If the target joins, it also lists its modules, which are kept in the
 * recorder's requests to be planned.
 */
struct error *inject_runtime(struct target *target, struct recorder *recorder,
			     enum order_result *result);

/*
 * For a static program that is halted before its first instruction. Once released, it joins and
 * patches itself, as a dynamic one does.
 */
struct error *inject_at_start(struct target *target, struct recorder *recorder);
