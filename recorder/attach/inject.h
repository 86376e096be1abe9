/* inject: loads libmcount into a target, if need be, and has it join the recorder. */
#pragma once

#include "recorder/attach/orders.h"

/*
 * `runtime` is libmcount's path. If it joins, it also lists its modules, which are kept in the
 * recorder's requests to be planned.
 */
struct error *inject_runtime(struct target *target, struct recorder *recorder, const char *runtime,
			     enum order_result *result);
