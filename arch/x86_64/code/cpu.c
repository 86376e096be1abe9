#include <elf.h>

#include "arch/x86_64/code/code.h"

const struct arch_cpu x86_64_cpu = {
	.name = "x86-64",
	.elf_machine = EM_X86_64,
	.jump_size = X86_JUMP_SIZE,
	.hop_size = X86_HOP_SIZE,
	.forwarder_size = X86_FORWARDER_SIZE,
	.call_pushes = X86_CALL_PUSHES,
	.stack_register = X86_RSP,
	.short_reach = 125,
	.skim = x86_skim,
	.open_decoder = x86_open_decoder,
	.close_decoder = x86_close_decoder,
	.pointer_is_only_called = x86_pointer_is_only_called,
	.pointer_goes_to_thunk = x86_pointer_goes_to_thunk,
	.move_code = x86_move_code,
};
