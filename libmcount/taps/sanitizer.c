#include "libmcount/taps/sanitizer.h"

#include "libmcount/module.h"
#include "libmcount/sites.h"

/* The start of __sanitizer::StackTrace. */
struct sanitizer_trace {
	uint64_t *addresses;
	uint32_t count;
};

/*
 * AddressSanitizer's shared runtime ends a program in which another library is loaded before it,
 * unless told not to. This tells it, whatever a script has done to ASAN_OPTIONS.
 */
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}

uint64_t sanitizer_true_address(uint64_t address)
{
	uint64_t before, original;
	unsigned pushed;

	address = sites_true_address(address);
	if (!modules_find_original(address - 1, &before, &pushed) ||
	    !modules_find_original(address, &original, &pushed))
		return address;
	return original > before ? original : before + 1;
}

void sanitizer_walk_frames(struct sanitizer_trace *trace, uint64_t pc, uint64_t frame, uint64_t top,
			   uint64_t bottom, uint64_t hook_and_depth)
{
	const struct arch_hook *hook = (const struct arch_hook *)(hook_and_depth >> 16);
	uint32_t kept = 0;

	((__typeof__(sanitizer_walk_frames) *)hook->target)(trace, pc, frame, top, bottom,
							    (uint16_t)hook_and_depth);
	for (uint32_t i = 0; i < trace->count; i++) {
		uint64_t address = sanitizer_true_address(trace->addresses[i]);

		if (!is_own_address(address))
			trace->addresses[kept++] = address;
	}
	trace->count = kept;
}
