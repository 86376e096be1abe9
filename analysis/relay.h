/*
 * relay: a recording as it is being made, for a view that shows calls at once and stores none.
 *
 * The recorder tells it each catalog entry and each record that passes the filter, in the
 * recorder's own thread. While a listener is busy, no events are read. A task's id is used again
 * after its end, so memory does not grow with the number of threads that have come and gone.
 */
#pragma once

#include "trace/call_cost.h"
#include "trace/record.h"
#include "trace/recording.h"
#include "utils/cursor.h"

/* `begin_task` and `end_task` may be missing. A task's records are strictly nested. */
struct relay_listener {
	void (*begin_task)(void *context, uint32_t task);
	void (*take)(void *context, uint32_t task, const struct record *record);
	void (*end_task)(void *context, uint32_t task);

	/* Every 10 ms or sooner, once the records up to `now` are told. False ends the tracing. */
	bool (*tick)(void *context, uint64_t now);
};

struct relay {
	/* Set by the view. */
	const struct relay_listener *listener;
	void *context;
	enum demangle_style style;
	bool wants_time_order;  /* between tasks */
	bool wants_sleep_early; /* before the thread wakes */
	bool wants_addresses;   /* which take memory for every process that there has been */

	struct recording recording; /* only its catalog, with no sources and no namesakes */
	struct call_cost cost;      /* as measured so far */
	VEC(uint32_t) free_tasks;
	bool is_stopped;
};

/* The first ids of functions are taken: this returns how many. */
uint32_t relay_start(struct relay *relay);
void relay_free(struct relay *relay);

/* A store_listener's function, with the relay as its context. */
void relay_take_entry(void *context, enum store_entry_type type, struct cursor entry);

/* Returns the id by which the listener knows it. */
uint32_t relay_begin_task(struct relay *relay, struct task task, const char *name);
void relay_end_task(struct relay *relay, uint32_t task);
void relay_tick(struct relay *relay, uint64_t now);
