#include <elf.h>
#include <linux/audit.h>

#include "arch/x86_64/code/code.h"

const struct arch_cpu x86_64_cpu = {
	.name = X86_NAME,
	.elf_machine = EM_X86_64,
	.elf_class = ELFCLASS64,
	.jump_slot_relocation = R_X86_64_JUMP_SLOT,
	.global_data_relocation = R_X86_64_GLOB_DAT,
	.relative_relocation = R_X86_64_RELATIVE,
	.ifunc_relocation = R_X86_64_IRELATIVE,
	.thread_offset_relocation = R_X86_64_TPOFF64,
	.audit_arch = AUDIT_ARCH_X86_64,

	.call_pushes = X86_CALL_PUSHES,
	.stack_register = X86_RSP,

	.system_calls = { .execve = 59,
			  .clone = 56,
			  .clone3 = 435,
			  .fork = 57,
			  .vfork = 58,
			  .prctl = 157 },
	.system_call_code = 0x050f,
	.system_call_size = 2,
	.signal_return_code = 0x050f0000000fc0c7,

	.jump_size = X86_JUMP_SIZE,
	.hop_size = X86_HOP_SIZE,
	.forwarder_size = X86_FORWARDER_SIZE,
	.stub_entry_at = X86_LANDING_PAD_SIZE,
	.short_reach = 125,

	.skim = x86_skim,
	.open_decoder = x86_open_decoder,
	.close_decoder = x86_close_decoder,
	.pointer_is_only_called = x86_pointer_is_only_called,
	.pointer_goes_to_thunk = x86_pointer_goes_to_thunk,
	.follow_system_call = x86_follow_system_call,
	.uses_constant = x86_uses_constant,

	.move_code = x86_move_code,
	.write_jump = x86_write_jump,
	.write_hop = x86_write_hop,
	.write_forwarder = x86_write_forwarder,
	.generate_stub = x86_generate_stub,
	.flags_use = x86_flags_use,
	.redirect = x86_redirect,
	.go = &x86_go_code,
};
