/*
 * budget: keeps the CPU time that tracing adds under a share of the program's own (--overhead).
 *
 * It estimates the added time from the load, and picks the hottest functions to be counted in place
 * of timed, and then to be unpatched. Nothing goes back by itself. It only decides.
 */
#pragma once

#include "recorder/events/counters.h"

enum budget_step {
	BUDGET_TIMED,
	BUDGET_COUNTED,
	BUDGET_UNPATCHED,
};

struct budget_function {
	uint8_t step;           /* enum budget_step */
	uint8_t cost_factor;    /* of a timed call, for what it captures */
	uint8_t last_step;      /* that it can take */
	uint8_t untimed_factor; /* of a counted or hidden call; 0 means 1 */
	bool is_known;          /* the three above have been asked for */
};

struct budget_move {
	uint32_t id;
	enum budget_step step;
};

struct budget_moves {
	struct budget_move *items;
	size_t count, capacity;
};

/* Zero, with the first three members set, is a new one. */
struct budget {
	double share;

	/* Fills in `cost_factor` and `last_step`, for a function that has been called. */
	void (*describe)(void *context, uint32_t id, struct budget_function *out);
	void *context;

	VEC(struct budget_function) functions;
	double debt_ns;      /* added beyond the share, and not yet made up for */
	double last_room_ns; /* what the last review allowed to functions that can move */
	double excess_ns,
		allowed_ns; /* in all: added by what cannot move, beyond the share; the share */
};

/* `call_ns` is what a timed call adds inside the program. Empties the load. */
void budget_review(struct budget *budget, struct load *load, uint64_t elapsed_ns, double call_ns,
		   struct budget_moves *out);
