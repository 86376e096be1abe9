/* host: the parts of arch/arch.h that concern code in a running process. */
#include <sys/syscall.h>

#include "arch/aarch64/code/code.h"
#include "arch/aarch64/code/emit.h"

static bool calls_sigreturn(const uint8_t *code, size_t room)
{
	uint8_t expected[2 * A64_SIZE];

	a64_emit_system_call(&(struct emitter){ .out = expected }, SYS_rt_sigreturn);
	return room >= sizeof(expected) && !__builtin_memcmp(code, expected, sizeof(expected));
}

enum arch_origin arch_origin_of(const uint8_t *code, size_t before, size_t after)
{
	if (calls_sigreturn(code, after))
		return ORIGIN_SIGNAL;
	if (before >= A64_SIZE && arch_flow_is_call(a64_flow_of(a64_word(code - A64_SIZE))))
		return ORIGIN_CALL;
	return ORIGIN_MADE_UP;
}

/*
 * The first dsb completes the cleaning of the data cache before the instruction cache is
 * invalidated. The second completes that, and the isb discards what this CPU has fetched already.
 */
void arch_sync_code(const void *start, size_t size)
{
	const uint64_t data_is_coherent = 1 << 28, code_is_coherent = 1 << 29;
	static uint64_t cache_type;
	uint64_t end = (uint64_t)start + size;

	if (!cache_type)
		__asm__("mrs %0, ctr_el0" : "=r"(cache_type));

	uint64_t data_line = 4 << (cache_type >> 16 & 15), code_line = 4 << (cache_type & 15);

	for (uint64_t at = align_down((uint64_t)start, data_line);
	     at < end && !(cache_type & data_is_coherent); at += data_line)
		__asm__ volatile("dc cvau, %0" : : "r"(at) : "memory");
	__asm__ volatile("dsb ish" : : : "memory");
	for (uint64_t at = align_down((uint64_t)start, code_line);
	     at < end && !(cache_type & code_is_coherent); at += code_line)
		__asm__ volatile("ic ivau, %0" : : "r"(at) : "memory");
	__asm__ volatile("dsb ish; isb" : : : "memory");
}
