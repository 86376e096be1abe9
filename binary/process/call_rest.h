/* call_rest: what is left of a system call that a stop has cut short (see signal(7)). */
#pragma once

#include "binary/process/halted_thread.h"

/* A call to make in place of the program's. */
struct call_rest {
	struct arch_call call;
	struct bytes data; /* that its arguments point to */
	uint64_t data_at;  /* where that is to lie: the caller sets it */
};

/* Whether a call with this number may have a timeout that a stop would start afresh. */
bool call_may_have_timeout(uint64_t number);

/* The timeout of a call, or of its socket; 0 if there is none. */
uint64_t call_timeout_ns(const struct halt *halt, const struct arch_call *call);

/* Whether a call that has transferred `done` would have waited to transfer more. */
bool call_is_partial(const struct halt *halt, const struct arch_call *call, uint64_t done);

/* Whether the call consumes no data, so that it can be repeated whole. */
bool call_only_peeks(const struct arch_call *call);

/* These change `rest`, which begins as the program's call. False if memory cannot be read. */
bool call_rest_transfer(const struct halt *halt, uint64_t done, struct call_rest *rest);

/* False if the call takes no timeout of its own. */
bool call_rest_shorten(const struct halt *halt, uint64_t left_ns, struct call_rest *rest);

/*
 * Turns a call on a socket into a wait until it can go on. Returns the call's result for the case
 * that the time runs out, or 0 if it is no such call.
 */
int64_t call_rest_poll(const struct halt *halt, uint64_t left_ns, struct call_rest *rest);
