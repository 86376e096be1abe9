/*
 * relay: the sink (trace/sink.h) for a view that shows calls at once and stores none.
 *
 * It keeps the catalog of the recording as that grows, and passes each record to a listener, in the
 * recorder's own thread. A task's id is used again after its end, so memory does not grow with the
 * number of threads that have come and gone.
 */
#pragma once

#include "trace/recording.h"
#include "trace/sink.h"
#include "utils/bytes.h"

/* `begin_task`, `end_task` and `start` may be missing. A task's records are strictly nested. */
struct relay_listener {
	void (*begin_task)(void *context, uint32_t task);
	void (*take)(void *context, uint32_t task, const struct record *record);
	void (*end_task)(void *context, uint32_t task);

	/* Every 10 ms or sooner, once the records up to `now` are told. False ends the tracing. */
	bool (*tick)(void *context, uint64_t now);

	/* As in struct sink_operations. */
	struct error *(*start)(void *context);
};

struct relay {
	/* Set by the view. */
	const struct relay_listener *listener;
	void *context;
	enum demangle_style style;
	bool wants_time_order;  /* between tasks */
	bool wants_sleep_early; /* before the thread wakes */
	bool wants_addresses;   /* which take memory for every process that there has been */

	struct recording recording;  /* only its catalog, with no sources and no namesakes */
	struct call_cost cost;       /* as measured so far */
	struct bytes counts_payload; /* of the event being passed on, with the relay's own ids */
	VEC(uint32_t) free_tasks;
	bool is_stopped;
	struct sink sink;
};

/* Once the view has set its fields. The relay must not move from then on. */
struct sink *relay_start(struct relay *relay);
void relay_free(struct relay *relay);
