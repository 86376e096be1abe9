/*
 * inject: loads libmcount into a target, if need be, and makes it join the recorder.
 *
 * It borrows one thread, whose registers and errno it restores. It patches nothing.
 */
#pragma once

#include "recorder/attach/orders.h"

/*
 * `runtime` is libmcount's path. If it joins, it also lists its modules, which are kept in the
 * recorder's requests to be planned.
 */
struct error *inject_runtime(struct target *target, struct recorder *recorder, const char *runtime,
			     enum order_result *result);
