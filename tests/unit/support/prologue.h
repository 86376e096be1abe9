/* prologue: random functions in the host's machine code. Each CPU has a folder with its own. */
#pragma once

#include <stdlib.h>

#include "arch/arch.h"

#define PROLOGUE_DATA_SIZE 256
#define PROLOGUE_MOST_STEPS 7

struct machine_state {
	uint64_t general[32];
	uint64_t flags, unused;
	uint8_t vectors[4][16];
};

/* A step is a few instructions. No branch enters it but at its start, and none leads back. */
struct prologue {
	uint8_t *code, *data;
	uint8_t *helper; /* a function to call */
	size_t step_count;
	size_t starts[PROLOGUE_MOST_STEPS + 1]; /* the last is that of the return */
	size_t size;
};

void prologue_write_helper(uint8_t *helper, bool reads_return_address);

/* Appends a step. Branches lead to `target`. The same random numbers give the same size. */
void prologue_add_step(struct prologue *prologue, uint64_t target);
void prologue_add_return(struct prologue *prologue);

/* Calls `entry` with these registers, and stores what they are afterwards. */
void prologue_run(const void *entry, struct machine_state *state);

static inline unsigned random_below(unsigned limit)
{
	return (unsigned)random() % limit;
}
