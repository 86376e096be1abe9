#include "arch/arch.h"

const struct arch_cpu *arch_cpu_of(uint16_t elf_machine)
{
	static const struct arch_cpu *const cpus[] = { &x86_64_cpu, &aarch64_cpu };

	for (size_t i = 0; i < ARRAY_SIZE(cpus); i++)
		if (cpus[i]->elf_machine == elf_machine)
			return cpus[i];
	return NULL;
}
