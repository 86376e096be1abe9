/* body: the instructions of one Go function, and how they branch to each other. */
#pragma once

#include "arch/arch.h"
#include "binary/go/pc_table.h"
#include "patch/scan/survey.h"

struct go_instruction {
	uint64_t offset;                    /* from the function's start */
	uint32_t first_source, last_source; /* indexes of the branches that lead to it */
	uint8_t size, flow;
	bool is_target; /* of those */
	bool is_pinned; /* something else than a branch or the one before may lead to it */
	bool is_exit;   /* a return or a tail call */
};

struct go_body {
	const struct arch_cpu *cpu;
	const struct go_function *function;
	const uint8_t *code;
	VEC(struct go_instruction) instructions; /* without the padding */

	/* The first after the check of the stack, which the runtime repeats if it has to grow that.
	 */
	size_t entry;
	bool loads_goroutine; /* so its register does not hold it at the start */
	enum obstacle obstacle;
};

/* It reuses the memory of `out`, which may be zero. */
void go_body_read(const struct go_pointers *pointers, const struct go_function *function,
		  struct go_body *out);

static inline void go_body_free(struct go_body *body)
{
	vec_free(&body->instructions);
}
