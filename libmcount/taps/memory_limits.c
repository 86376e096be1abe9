#include "libmcount/taps/memory_limits.h"

#include <sys/resource.h>

#include "libmcount/blocks.h"
#include "libmcount/kernel.h"
#include "libmcount/own_memory.h"
#include "libmcount/sites.h"

/* Of a limited address space, the sites and their slots take one part in this many. */
#define SHARE_FOR_SITES 256

static void fit_into(uint64_t limit)
{
	uint64_t site_count = limit / SHARE_FOR_SITES / (2 * SLOT_SIZE);

	if (site_count >= SITE_COUNT)
		return;
	sites_shrink((uint32_t)site_count);
	blocks_limit_mapping();
}

void memory_limits_fit_address_space(void)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	kernel_call(SYS_prlimit64, 0, RLIMIT_AS, NULL, &limit);
	fit_into(limit.rlim_cur);
}

void memory_limits_see_new_limit(int resource, uint64_t values)
{
	const struct rlimit *limit = (const struct rlimit *)values;

	if (resource == RLIMIT_AS &&
	    kernel_readable_size(limit, sizeof(*limit), false) == sizeof(*limit))
		fit_into(limit->rlim_cur);
}

/* The kernel would compare all that is mapped with the limit, and fill it. */
int memory_limits_lock_all(int flags, const struct arch_hook *hook)
{
	int (*lock_all)(int) = (int (*)(int))hook->target;
	bool is_valid = !(flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT));

	own_memory_expect_locks();
	if (!is_valid || !(flags & MCL_CURRENT) || !own_memory_lock_all_else(flags & MCL_ONFAULT))
		return lock_all(flags);
	return flags & MCL_FUTURE ? lock_all(flags & ~MCL_CURRENT) : 0;
}
