#include "arch/arch.h"

const struct arch_cpu *arch_cpu_of(uint16_t elf_machine)
{
	static const struct arch_cpu *const cpus[] = { ARCH_CPUS };

	for (size_t i = 0; i < ARRAY_SIZE(cpus); i++)
		if (cpus[i]->elf_machine == elf_machine)
			return cpus[i];
	return NULL;
}
