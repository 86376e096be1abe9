/* go_support: the parts of arch/go_hooks.h that C can express. */
#include "arch/go_hooks.h"

#pragma GCC visibility push(hidden)
arch_handler arch_go_write, arch_go_write_untimed, arch_go_count, arch_go_skip,
	arch_go_enter_slowly;
#pragma GCC visibility pop

static uint64_t *saved_pc(ucontext_t *context)
{
	return (uint64_t *)&context->uc_mcontext.gregs[REG_RIP];
}

static uint64_t *saved_continuation(ucontext_t *context)
{
	return (uint64_t *)&context->uc_mcontext.gregs[REG_R12];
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
	.saved_pc = saved_pc,
	.saved_continuation = saved_continuation,
};

const struct arch_go_hooks *const arch_go_hooks = &hooks;
