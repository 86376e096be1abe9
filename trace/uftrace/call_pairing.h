/*
 * call_pairing: turns one task's entries and exits in uftrace's data into strictly nested records.
 *
 * uftrace's records need not pair up, but each states its depth. A frame whose exit is missing is
 * closed with FRAME_INHERITED. An exit without an entry gets one whose payload is a struct
 * stated_frame (trace/recording.h). Only import.c uses it.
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
	/* If kernel events precede the first record, uftrace gives those frames the times below. */
	bool has_early_events;
	struct stated_frame last_outermost;
};

/* The full depth of a record, which stores only the lowest bits of it. */
uint32_t call_pairing_depth(const struct call_pairing *pairing, uint32_t low_bits, bool is_exit);

void call_pairing_enter(struct call_pairing *pairing, const struct record *entry);
void call_pairing_exit(struct call_pairing *pairing, const struct record *exit);

/* The task was off its CPU. `function` stands for that. */
void call_pairing_pause(struct call_pairing *pairing, uint64_t length, uint32_t function);

/* Closes the writer. */
void call_pairing_finish(struct call_pairing *pairing);
