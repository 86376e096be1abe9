/* values: converts values into the payloads of uftrace's records, as version 0.13 reads them. */
#pragma once

#include "trace/value.h"

/* A new string, such as "@arg1/i32,arg2/s", that can hold these values; or NULL if there are none.
 */
char *uftrace_specs_for(struct cursor values, bool is_result);

/* Appends the values as `specs` lay them out. False, with nothing added, if they do not fit. */
bool uftrace_add_values(struct bytes *out, const char *specs, struct cursor values);

/* The same for the fields of a read:, diff: or watch:cpu event. */
bool uftrace_add_event_values(struct bytes *out, uint32_t event, struct cursor values);
