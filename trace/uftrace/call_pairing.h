/*
 * call_pairing: makes strictly nested records of one task's entries and exits in uftrace's data.
 *
 * Those need not pair up, but each states its depth. A frame whose exit is missing closes with
 * FRAME_INHERITED, and an exit without an entry gets a struct stated_frame (trace/recording.h).
 */
#pragma once

#include "trace/format/task_writer.h"
#include "trace/recording.h"

struct nested_frame {
	uint64_t entry_time, callee_time;
	uint32_t function, depth;
};

/* Zero is ready, once `writer` is open. */
struct call_pairing {
	struct task_writer writer;
	VEC(struct nested_frame) frames;
	bool has_begun;
	uint32_t first_depth; /* how many frames lay beneath the first record */
	/* The innermost of those that is still open. Its `depth` is how many are. */
	struct nested_frame unseen;
	/* If the kernel's events precede the first record, uftrace gives those frames these times.
	 */
	bool has_early_events;
	struct stated_frame last_outermost;
};

/* The true depth of a record, which has room for its lowest bits only. */
uint32_t call_pairing_depth(const struct call_pairing *pairing, uint32_t low_bits, bool is_exit);

void call_pairing_enter(struct call_pairing *pairing, const struct record *entry);
void call_pairing_exit(struct call_pairing *pairing, const struct record *exit);

/* The task was off its CPU. `function` stands for that. */
void call_pairing_pause(struct call_pairing *pairing, uint64_t length, uint32_t function);

/* Closes the writer. */
void call_pairing_finish(struct call_pairing *pairing);
