/*
 * order: what a recorder makes libmcount do in a process that is already running.
 *
 * It borrows a thread through ptrace, and calls the runtime's `obey` there. libmcount changes no
 * code and no stack then: it lists the changes, and the recorder makes them while every thread is
 * stopped. For if the recorder dies, all threads run on at once, this one in the midst of its
 * order.
 */
#pragma once

#include "wire/transaction.h"
#include "wire/welcome.h"

#define RUNTIME_MAGIC "calltrail order"

/* The entry address in libmcount's ELF header is that of this. */
struct runtime_mark {
	char magic[16];
	uint64_t version;
	/* Fit for dl_iterate_phdr(), which holds the lists of modules still. Returns 1. */
	int (*obey)(void *unused, size_t also_unused, void *order);
	const void *resumption; /* arch_resumption of arch/resumption.h */
};

enum order_type {
	ORDER_JOIN = 1, /* takes the pool, by `socket` or else by `invitation` */
	ORDER_PREPARE,  /* gets plans and makes stubs. Gives changes and moves */

	/* These want all other threads stopped. */
	ORDER_BEGIN,    /* lets events flow, and makes slots for the frames in `places` */
	ORDER_WITHDRAW, /* gives the changes to take back; every module counts as new again */
	ORDER_LEAVE,    /* likewise, and lets go of the pool */
};

enum order_result {
	ORDER_FAILED,
	ORDER_DONE,
	ORDER_TOO_EARLY,   /* a module is coming or going: let the threads run, and start over */
	ORDER_BUSY,        /* likewise, for a thread is still at a dead recorder's order */
	ORDER_TAKEN,       /* another recorder is at work */
	ORDER_LEAVE_FIRST, /* an earlier one has gone without taking its changes back */
};

struct order_list {
	uint64_t address, count;
};

struct order {
	uint32_t type, result;
	int64_t socket;
	uint64_t vdso;
	uint64_t forbidden; /* by the filters of the threads that are stopped (wire/sandbox.h) */
	uint64_t
		duration_ns; /* with ORDER_BEGIN: tracing stops by itself after so long, unless 0 */
	/* Comes back: the address of a uint32_t to clear if the order is cut off. */
	uint64_t busy_mark;
	char invitation[INVITATION_SIZE + 8];
	struct order_list changes; /* struct code_change */
	struct order_list moves;   /* struct code_move */
	struct order_list places;  /* struct return_place */
};

struct return_place {
	uint64_t address; /* of a return address */
	/* What is there. Comes back as what to put there, or as 0 if it got no slot. */
	uint64_t word;
	uint64_t sp; /* what that is signed with; see arch_signed_address() */
	uint32_t key;
};

/* A thread that stands at `from` must go on at `to`. */
struct code_move {
	uint64_t from, to;
};
