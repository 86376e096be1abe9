#include "libmcount/taps/confinement.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "libmcount/blocks.h"
#include "libmcount/identity.h"
#include "libmcount/kernel.h"
#include "libmcount/stream.h"
#include "libmcount/taps/crash.h"
#include "wire/sandbox.h"

static void forbid(uint64_t uses)
{
	struct pool *pool = blocks_pool();

	identity_tid(); /* while it can still be asked for */
	crash_see_filter(uses);
	kernel_forbid(uses);
	__atomic_fetch_or(&pool->forbidden, uses, __ATOMIC_SEQ_CST);
}

/* A filter that cannot be read will not load. libseccomp passes such ones, as probes. */
static void see_filter(const struct sock_fprog *program)
{
	if (kernel_readable_size(program, sizeof(*program), false) < sizeof(*program) ||
	    !program->len || program->len > BPF_MAXINSNS)
		return;

	size_t size = program->len * sizeof(*program->filter);

	if (kernel_readable_size(program->filter, size, false) == size)
		forbid(sandbox_forbidden_by(program->filter, program->len, ARCH_HOST.audit_arch));
}

/* Strict mode also makes the clock fault. */
static void see_strict_mode(void)
{
	stream_disable_clock();
	forbid(SANDBOX_EVERYTHING);
}

void confinement_see_prctl(int option, uint64_t second, uint64_t third)
{
	if (option == PR_SET_TSC && second == PR_TSC_SIGSEGV)
		stream_disable_clock();
	else if (option == PR_SET_SECCOMP && second == SECCOMP_MODE_STRICT)
		see_strict_mode();
	else if (option == PR_SET_SECCOMP && second == SECCOMP_MODE_FILTER)
		see_filter((const struct sock_fprog *)third);
}

void confinement_see_seccomp(unsigned operation, unsigned flags, uint64_t program)
{
	if (operation == SECCOMP_SET_MODE_STRICT && !flags && !program)
		see_strict_mode();
	if (operation != SECCOMP_SET_MODE_FILTER)
		return;
	see_filter((const struct sock_fprog *)program);
	if (flags & SECCOMP_FILTER_FLAG_TSYNC)
		kernel_await_calls();
}
