/* host: the parts of arch/arch.h that concern code in a running process. */
#include <sys/syscall.h>

#include "arch/arch.h"
#include "arch/x86_64/code/emit.h"

#define SHORTEST_CALL 2
#define LONGEST_CALL 7

/* The CPU keeps its caches coherent. */
void arch_sync_code(const void *start, size_t size)
{
	(void)start, (void)size;
}

/* CET is for a whole process, not for pages. */
int arch_guard_protection(void)
{
	return 0;
}

static bool calls_sigreturn(const uint8_t *code, size_t room, enum x86_width width)
{
	uint8_t expected[X86_MAX_INSTRUCTION];
	struct emitter emitter = { .out = expected };

	emit_move_constant(&emitter, width, X86_RAX, SYS_rt_sigreturn);
	emit_syscall(&emitter);
	return room >= emitter.size && !__builtin_memcmp(code, expected, emitter.size);
}

enum arch_origin arch_origin_of(const uint8_t *code, size_t before, size_t after)
{
	struct arch_instruction call;

	if (calls_sigreturn(code, after, X86_64_BITS) || calls_sigreturn(code, after, X86_32_BITS))
		return ORIGIN_SIGNAL;
	for (size_t size = SHORTEST_CALL; size <= MIN(before, LONGEST_CALL); size++)
		if (ARCH_HOST.skim(code - size, size, 0, &call) && call.size == size &&
		    arch_flow_is_call(call.flow))
			return ORIGIN_CALL;
	return ORIGIN_MADE_UP;
}
