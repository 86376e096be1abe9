/*
 * transaction: applies or reverts a set of changes to a process's code.
 *
 * Launch, dlopen(), attach, steering and detach all change code through it. It decides what is
 * written and in which order; a writer moves the bytes. libmcount's writer works inside the process
 * (libmcount/patch/writer.h), and the recorder's from outside (recorder/attach/rewrite.h).
 *
 * The code can run after any single write, so the caller may be killed between any two. Applying or
 * reverting the same changes again then finishes the work. No thread may run the code during a
 * call. It is freestanding and allocates nothing. Failures are negative errnos.
 */
#pragma once

#include "utils/base.h"

#define CODE_CHANGE_ROOM 16

/* The code can run with any of one stage's changes made, if all those of earlier stages are. */
enum change_stage {
	STAGE_FLAG,   /* a byte of libmcount's own, which says that a module has been changed */
	STAGE_GUARD,  /* a tap without which a Go program could not run its other patches */
	STAGE_ISLAND, /* a jump in padding, to which nothing leads yet */
	STAGE_BRANCH, /* an instruction that is redirected */
	STAGE_ENTRY,  /* the jump at a function's start */
	STAGE_COUNT
};

/* Different changes do not overlap. */
struct code_change {
	uint64_t address;
	int32_t island_jump; /* if this is an island (wire/plan.h), how far it leads; else 0 */
	uint8_t size;
	uint8_t stage;
	uint8_t before[CODE_CHANGE_ROOM], after[CODE_CHANGE_ROOM];
	uint32_t id; /* of the function whose patch it belongs to */
};

/* A writer embeds this as its first member. */
struct code_writer {
	/* Copies the bytes that are at the change's address now. False if they cannot be read. */
	bool (*read)(struct code_writer *writer, const struct code_change *change, uint8_t *out);

	/*
	 * Writes there, at once or by the next flush, in any order. A writer that can be killed
	 * while the process lives on must write each change in one step.
	 */
	long (*write)(struct code_writer *writer, const struct code_change *change,
		      const uint8_t *bytes);

	/* Moves each thread that stands on this island to its target. NULL if there can be none. */
	void (*vacate)(struct code_writer *writer, const struct code_change *island);

	/* Completes the two above, and leaves nothing pending. NULL if they never defer. */
	long (*flush)(struct code_writer *writer);
};

/*
 * Makes all of the changes, or none: a failed write reverts the others. Fails with ESTALE, before
 * any write, unless each byte is as before or as after its change.
 */
long transaction_apply(struct code_writer *writer, const struct code_change *changes, size_t count);

/*
 * Undoes the changes in the opposite order, but leaves alone those whose bytes someone else has
 * changed or unmapped. If a write fails, the earlier stages stay, since that code needs them.
 */
long transaction_revert(struct code_writer *writer, const struct code_change *changes,
			size_t count);
