/*
 * waits: follows who holds each lock and who waits for it, and finds who ends each wait.
 *
 * While a thread waits for a lock, its time is charged to whoever holds that, in equal parts if
 * several readers do. Times add up over threads, so they can exceed the length of the run. The
 * options choose among requests: a wait that they leave out is charged to nobody, while a holder
 * is charged wherever it ran. Memory grows with the number of locks.
 */
#pragma once

#include "analysis/causes/code_site.h"

#define NO_LOCK UINT32_MAX

struct duration_sum {
	uint64_t count, total, longest;
};

/* A function that holds a lock or signals it, or one that waits for it. */
struct lock_user {
	uint64_t charged;          /* how long others waited for it */
	struct duration_sum times; /* of its holds, or of its waits */
	struct code_site site;
	uint32_t lock;
	bool waits;
	bool is_unfinished; /* it was still holding, or waiting, at the end */
};

struct lock_row {
	uint64_t address; /* or its key, if it is shared */
	struct duration_sum waits, holds;
	uint64_t signal_count;
	struct code_site first_site;
	uint32_t task; /* that used it first */
	enum lock_kind kind;
	bool is_shared;
};

enum waker_kind {
	WAKER_UNKNOWN,
	WAKER_TIMEOUT, /* or any other failure of the request */
	WAKER_CALL,
	WAKER_SOFT_INTERRUPT, /* that ran in the waker's thread, and may be none of its doing */
	WAKER_INTERRUPT,      /* a timer or a device */
	WAKER_UNTRACED,       /* a thread that is not in the recording */
	WAKER_OUTSIDE,        /* one of the last two */
};

struct ended_wait {
	uint64_t start, end;
	uint32_t task, lock; /* the second is NO_LOCK for a sleep that only the scheduler told of */
	struct code_site site;
	bool is_in_call; /* a traced one */
	struct {
		enum waker_kind kind;
		uint32_t tid;
		const char *name; /* of an untraced thread; raw, and perhaps empty */

		/* These are set if `task` is not NO_TASK. */
		uint32_t task;
		uint64_t time;
		struct code_site site;
		struct code_site holder; /* of a lock that it released: who had held that */
		uint32_t function;       /* of its innermost traced call, or NO_FUNCTION */
		uint64_t call_time;      /* when that began */
		bool is_selected;
		bool is_hold_unseen; /* it had taken the lock before the events that were read */
	} waker;
};

struct wait_findings {
	VEC(struct lock_row) locks;
	VEC(struct lock_user) users;
	struct sync_stream stream;
};

/* Gets each selected wait as it ends. */
typedef void wait_visitor(void *context, const struct ended_wait *wait);

struct wait_search {
	wait_visitor *visit; /* or NULL */
	void *context;
	uint64_t until;                 /* it stops there; or 0 */
	const struct time_spans *spans; /* as in struct sync_stream. With them, sums are partial */
};

void waits_follow(const struct recording *recording, const struct walk_options *options,
		  struct wait_search search, struct wait_findings *out);
void wait_findings_free(struct wait_findings *findings);

static inline bool lock_has_holders(enum lock_kind kind)
{
	return kind != LOCK_CONDITION && kind != LOCK_SEMAPHORE;
}

static inline void duration_sum_add(struct duration_sum *sum, uint64_t duration)
{
	sum->count++;
	sum->total += duration;
	sum->longest = MAX(sum->longest, duration);
}
