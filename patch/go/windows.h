/*
 * windows: chooses the runs of a Go function's instructions that give way to jumps.
 *
 * A window holds no call, so that no return address changes, and no loop, so that the runtime can
 * always pre-empt the goroutine soon. Nothing outside it may lead into it, but to its start.
 *
 * One that is too short takes a hop to an island, in the padding or among the bytes of another.
 */
#pragma once

#include "patch/go/body.h"
#include "utils/bytes.h"

/* What a function's copies are to have hooks for. */
struct go_wish {
	size_t point; /* the index of an instruction, before which one runs */
	bool hooks_exits, may_hop;
	bool keeps_point; /* that instruction stays where it is */
};

struct go_patches {
	struct plan_patch *items;
	size_t count, capacity;
};

/* Adds a patch for each window, with offsets from `base`; or none, and says what is in the way. */
enum obstacle go_windows_choose(const struct go_body *body, struct go_wish wish, uint64_t base,
				struct arch_decoder *decoder, struct go_patches *out);
