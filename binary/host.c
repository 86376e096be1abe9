#include "binary/host.h"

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
