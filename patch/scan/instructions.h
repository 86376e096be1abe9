/* instructions: skims a stretch of a file's code, from its first instruction to its last. */
#pragma once

#include "arch/arch.h"
#include "binary/elf/elf_file.h"

struct instructions {
	const struct arch_cpu *cpu;
	struct cursor rest; /* from the current instruction on */
	uint64_t address;
	struct arch_instruction instruction;
};

static inline struct instructions instructions_in(const struct elf_file *file, uint64_t address,
						  uint64_t size)
{
	struct cursor code = elf_file_bytes(file, address);

	return (struct instructions){ elf_file_facts(file)->cpu,
				      cursor_over(code.at, MIN(size, cursor_left(&code))),
				      .address = address };
}

/* False at the end, and at bytes that are no instruction. */
static inline bool instructions_next(struct instructions *at)
{
	cursor_take(&at->rest, at->instruction.size);
	at->address += at->instruction.size;
	return cursor_left(&at->rest) &&
	       at->cpu->skim(at->rest.at, cursor_left(&at->rest), at->address, &at->instruction);
}

#define instructions_for_each(at, file, address, size)                                             \
	for (struct instructions at = instructions_in(file, address, size);                        \
	     instructions_next(&(at));)

/* The address that an instruction takes or leads to, or 0. */
static inline uint64_t instruction_reference(const struct elf_file *file,
					     const struct arch_instruction *instruction)
{
	return instruction->target
		       ?: elf_file_facts(file)->fixed_address ? instruction->constant
							      : 0;
}

/* The GOT slot through which the code at `address` jumps at once, or 0. */
static inline uint64_t instructions_slot_behind(const struct elf_file *file, uint64_t address)
{
	const int most_in_plt_entry = 3;
	struct instructions at = instructions_in(file, address, UINT64_MAX);

	for (int i = 0; i < most_in_plt_entry && at.instruction.flow == FLOW_NEXT; i++)
		if (!instructions_next(&at))
			return 0;
	return at.instruction.flow == FLOW_INDIRECT_JUMP ? at.instruction.target : 0;
}
