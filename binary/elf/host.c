#include "binary/elf/host.h"

#include "arch/arch.h"

uint64_t host_ticks(void)
{
	return arch_ticks();
}

const char *host_ticks_source(void)
{
	return ARCH_TICKS_SOURCE;
}

uint16_t host_forwarder_size(void)
{
	return ARCH_HOST.forwarder_size;
}

int host_guard_protection(const struct elf_file *file)
{
	struct cursor properties = elf_file_facts(file)->properties;

	while (cursor_left(&properties) && !properties.failed) {
		uint64_t type = cursor_uint(&properties, 4), size = cursor_uint(&properties, 4);
		struct cursor value = cursor_slice(&properties, align_up(size, 8));

		if (type == ARCH_GUARD_PROPERTY && (cursor_uint(&value, 4) & ARCH_GUARD_BIT))
			return arch_guard_protection();
	}
	return 0;
}
