#include <elf.h>
#include <linux/audit.h>

#include "arch/aarch64/code/code.h"

static bool open_decoder(struct arch_decoder *decoder)
{
	*decoder = (struct arch_decoder){};
	return true;
}

static void close_decoder(struct arch_decoder *decoder)
{
	(void)decoder;
}

const struct arch_cpu aarch64_cpu = {
	.name = A64_NAME,
	.elf_machine = EM_AARCH64,
	.elf_class = ELFCLASS64,
	.jump_slot_relocation = R_AARCH64_JUMP_SLOT,
	.global_data_relocation = R_AARCH64_GLOB_DAT,
	.relative_relocation = R_AARCH64_RELATIVE,
	.ifunc_relocation = R_AARCH64_IRELATIVE,
	.thread_offset_relocation = R_AARCH64_TLS_TPREL,
	.audit_arch = AUDIT_ARCH_AARCH64,

	.stack_register = A64_SP,

	.system_calls = { .execve = 221, .clone = 220, .clone3 = 435, .prctl = 167 },
	.system_call_code = A64_SVC,
	.system_call_size = A64_SIZE,
	.signal_return_code = 0xd2801168,

	.jump_size = A64_SIZE,
	.forwarder_size = A64_FORWARDER_SIZE,
	.short_reach = (32 << 10) - 2 * A64_SIZE, /* that of tbz */

	.skim = a64_skim,
	.open_decoder = open_decoder,
	.close_decoder = close_decoder,
	.slot_in_register = a64_slot_in_register,

	.follow_system_call = a64_follow_system_call,
	.uses_constant = a64_uses_constant,
	.move_code = a64_move_code,
	.write_jump = a64_write_jump,
	.write_forwarder = a64_write_forwarder,
	.generate_stub = a64_generate_stub,
	.redirect = a64_redirect,
};
