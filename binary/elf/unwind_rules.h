/* unwind_rules: finds a frame's caller by what libdw reads from a file's .eh_frame. */
#pragma once

#include "arch/sampled.h"
#include "binary/elf/elf_file.h"

struct unwind_rules;

struct unwind_rules *unwind_rules_open(struct elf_file *file);
void unwind_rules_close(struct unwind_rules *rules);

struct unwind_state {
	uint64_t registers[ARCH_SAMPLED_COUNT]; /* by DWARF number */
	bool is_interrupted; /* its pc is the next instruction to run, not a return address */
	void *context;
	bool (*read)(void *context, uint64_t address, size_t size, uint64_t *out);
	uint64_t pc_place; /* where on the stack the last step found the pc, or 0 */
};

enum unwind_outcome {
	UNWIND_MOVED,   /* the state is now the caller's */
	UNWIND_ENDED,   /* there is no caller, or its frame cannot be read */
	UNWIND_NO_RULE, /* the file says nothing of this address */
};

/* `address` is the file's own, within the instruction that the frame is at. */
enum unwind_outcome unwind_rules_step(struct unwind_rules *rules, uint64_t address,
				      struct unwind_state *state);
