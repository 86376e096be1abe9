/*
 * unwind: the frames of a sampled thread, from its registers and a copy of the top of its stack.
 *
 * It follows .eh_frame or, where there is none, the code and then frame pointers. A return slot of
 * libmcount's keeps its return address in the process, which is read once: it never changes.
 */
#pragma once

#include "arch/sampled.h"
#include "binary/elf/ranges.h"
#include "binary/process/address_space.h"
#include "utils/map.h"

/* How `python -X perf` names the code through which it calls each function. */
#define PYTHON_TRAMPOLINE_PREFIX "py::"

struct sampled_thread {
	uint64_t registers[ARCH_SAMPLED_COUNT]; /* in the order of ARCH_SAMPLED_MASK */
	struct cursor stack;                    /* from the stack pointer up */
	bool is_32_bit;                         /* then only frame pointers are followed */
};

struct unwound_frame {
	uint64_t address;                      /* within the instruction that the frame is at */
	bool is_traced;                        /* it returns to a slot */
	bool is_runtime;                       /* libmcount's own code */
	bool is_interrupted;                   /* by a signal, unless it is the innermost */
	bool ends_signal;                      /* it resumes such a frame, and is no call */
	bool is_guessed;                       /* it, or one within it, has no unwind table */
	uint64_t return_place, return_address; /* 0 for the outermost */
	uint64_t sp;                           /* at its entry */
};

struct unwound_frames {
	struct unwound_frame *items;
	size_t count, capacity;
};

/* Of one process, between two execs. */
struct unwinder {
	struct address_space *space;
	uint32_t pid;
	struct ranges stubs;   /* the code that libmcount has made, where a stack ends */
	struct map site_words; /* by address */

	/* These may be zero. The function is asked for memory that the thread's `stack` lacks. */
	bool (*read_elsewhere)(const void *context, uint64_t address, size_t size, uint64_t *out);
	const void *context;
	size_t most_frames;
	bool scans_stack; /* see return_search_scan() */
};

/* All but the space. */
static inline void unwinder_free(struct unwinder *unwinder)
{
	vec_free(&unwinder->stubs);
	map_free(&unwinder->site_words);
}

/* Appends the frames, innermost first, as far as they can be followed. */
void unwind_sample(struct unwinder *unwinder, const struct sampled_thread *thread,
		   struct unwound_frames *out);
