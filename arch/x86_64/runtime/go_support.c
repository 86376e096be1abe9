/* go_support: the parts of arch/go_hooks.h that C can express. */
#include "arch/go_hooks.h"

#pragma GCC visibility push(hidden)
arch_handler arch_go_write, arch_go_write_untimed, arch_go_count, arch_go_skip,
	arch_go_enter_slowly;
#pragma GCC visibility pop

static struct arch_go_context places_in(ucontext_t *context)
{
	uint64_t *saved = (uint64_t *)context->uc_mcontext.gregs;

	return (struct arch_go_context){ &saved[REG_RIP], &saved[REG_RSP], &saved[REG_RBP],
					 &saved[REG_R12] };
}

static const struct arch_go_hooks hooks = {
	.write = arch_go_write,
	.write_untimed = arch_go_write_untimed,
	.count = arch_go_count,
	.skip = arch_go_skip,
	.enter_slowly = arch_go_enter_slowly,
	.fast_start = arch_go_write,
	.fast_end = arch_go_enter_slowly,
	.goroutine = X86_R14,
	.continuation = X86_R12,
	.first_argument = X86_RAX,
	.system_call = { X86_RAX, X86_RDI, X86_RSI, X86_RDX },
	.places_in = places_in,
};

const struct arch_go_hooks *const arch_go_hooks = &hooks;
