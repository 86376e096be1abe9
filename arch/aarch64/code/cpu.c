#include <elf.h>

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
	.name = "aarch64",
	.elf_machine = EM_AARCH64,
	.jump_size = A64_SIZE,
	.forwarder_size = A64_FORWARDER_SIZE,
	.stack_register = A64_SP,
	.short_reach = (32 << 10) - 2 * A64_SIZE, /* that of tbz */
	.skim = a64_skim,
	.open_decoder = open_decoder,
	.close_decoder = close_decoder,
	.slot_in_register = a64_slot_in_register,
	.move_code = a64_move_code,
};
