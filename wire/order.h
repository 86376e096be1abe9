/*
 * order: what a recorder makes libmcount do in a process that is already running.
 *
 * The recorder borrows a thread through ptrace and makes it call `run_order`. During an order
 * libmcount changes no code and no stack. It lists the changes, and the recorder makes them while
 * every thread is stopped. The reason: if the recorder dies, all threads resume at once, and the
 * borrowed one finishes its order while the others run.
 */
#pragma once

#include "wire/transaction.h"
#include "wire/welcome.h"

#define RUNTIME_MAGIC "calltrail order"

/* Of the memfd that holds stubs, where anonymous memory may not be executed. */
#define HOOK_FILE_NAME "calltrail-hooks"

/* libmcount's `e_entry` points at this struct, so the recorder finds it without symbols. */
struct runtime_mark {
	char magic[16];
	uint64_t version;
	/*
	 * It has the type of a callback of dl_iterate_phdr(), which locks the loader's lists during
	 * the call. Returns 1.
	 */
	int (*run_order)(void *unused, size_t also_unused, void *order);
	const void *resumption; /* arch_resumption of arch/resumption.h */

	/* The end of a stack for orders, where threads have no room. It is in use while `*busy`. */
	const void *stack_end;
	const uint32_t *busy;
};

enum order_type {
	ORDER_JOIN = 1, /* takes the pool, by `socket` or else by `invitation` */
	ORDER_START,    /* joins and patches, before the program's first instruction */
	ORDER_PREPARE,  /* gets plans and makes stubs; lists the changes and the moves */
	ORDER_PYTHON,   /* starts a thread that sets or removes Python's hooks, as the pool says */

	/* These need all other threads stopped. */
	ORDER_BEGIN,    /* lets events flow, and makes slots for the frames in `input` */
	ORDER_UNPATCH,  /* lists the changes to revert for the functions in `input` */
	ORDER_WITHDRAW, /* lists the changes to revert; every module counts as new again */
	ORDER_LEAVE,    /* likewise, and lets go of the pool */
};

enum order_result {
	ORDER_FAILED,
	ORDER_DONE,
	ORDER_TOO_EARLY,   /* a module is being loaded or unloaded: resume, then retry */
	ORDER_BUSY,        /* a thread is still in a dead recorder's order: resume, then retry */
	ORDER_TAKEN,       /* another recorder is at work */
	ORDER_LEAVE_FIRST, /* an earlier recorder has gone without reverting its changes */
};

struct order_list {
	uint64_t address, count;
};

/* What libmcount cannot ask a loader if the recorder has mapped it. */
struct order_program {
	uint64_t bias, entry;
	uint64_t dynamic; /* its dynamic section, if a loader has started it; else 0 */
	uint64_t random;  /* the address in AT_RANDOM */
};

struct order {
	uint32_t type, result;
	int64_t socket;
	uint64_t vdso;
	struct order_program program;
	uint64_t forbidden;   /* by the filters of the threads that are stopped (wire/sandbox.h) */
	uint64_t duration_ns; /* for ORDER_BEGIN: tracing stops by itself after it, unless 0 */
	/* Output: the address of a uint32_t that the recorder must clear if it aborts the order. */
	uint64_t busy_mark;
	char invitation[INVITATION_SIZE + 8];
	struct order_list changes; /* struct code_change */
	struct order_list moves;   /* struct code_move */
	/* With ORDER_BEGIN, struct return_place. With ORDER_UNPATCH, ids as uint32_t. */
	struct order_list input;
};

struct return_place {
	uint64_t address; /* of a return address */
	/* Input: the word that is there. Output: the word to put there, or 0 if it got no slot. */
	uint64_t word;
	uint64_t sp; /* what that is signed with; see arch_signed_address() */
	uint32_t key;
};

/* A thread that stands at `from` must go on at `to`. */
struct code_move {
	uint64_t from, to;
};
