#include "wire/sandbox.h"

#include <linux/futex.h>
#include <linux/mman.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define THREAD_CLONE_FLAGS 0x3d0f00 /* as pthread_create() passes them */

#define MOST_STEPS 100000
#define MOST_PENDING_BRANCHES 32

#define USE(call, needs)                                                                           \
	{                                                                                          \
#call, SYS_##call, SANDBOX_ANY_ARGUMENT, needs, 0                                  \
	}
#define USE_WITH(call, argument, value, needs)                                                     \
	{                                                                                          \
#call, SYS_##call, argument, needs, value                                          \
	}

const struct sandbox_use sandbox_uses[] = {
	USE(getpid, NEEDED_TO_START | NEEDED_TO_BORROW),
	USE(rt_sigreturn, NEEDED_TO_BORROW),
	USE(geteuid, NEEDED_TO_START),
	USE_WITH(socket, 0, AF_UNIX, NEEDED_TO_START),
	USE(connect, NEEDED_TO_START),
	USE(getsockopt, NEEDED_TO_START),
	USE(sendto, NEEDED_TO_START),
	USE(recvmsg, NEEDED_TO_START),
	USE(close, NEEDED_TO_START | NEEDED_TO_LOAD),
	USE(rt_sigprocmask, NEEDED_TO_START),
	USE_WITH(mprotect, 2, PROT_NONE, NEEDED_TO_START | NEEDED_TO_LOAD),
	USE_WITH(mprotect, 2, PROT_READ, NEEDED_TO_START | NEEDED_TO_LOAD),
	USE_WITH(mprotect, 2, PROT_READ | PROT_WRITE, NEEDED_TO_START | NEEDED_TO_LOAD),
	USE_WITH(mprotect, 2, PROT_READ | PROT_EXEC, NEEDED_TO_TRACE),
	USE(mprotect, NEEDED_TO_TRACE),
	USE_WITH(mmap, 2, PROT_NONE, NEEDED_TO_LOAD | NEEDED_TO_TRACE),
	USE_WITH(mmap, 2, PROT_READ, NEEDED_TO_LOAD | NEEDED_TO_MAP),
	USE_WITH(mmap, 2, PROT_READ | PROT_WRITE, NEEDED_TO_LOAD | NEEDED_TO_TRACE),
	USE_WITH(mmap, 2, PROT_READ | PROT_EXEC, NEEDED_TO_LOAD | NEEDED_TO_MAP),
	USE(munmap, NEEDED_TO_LOAD | NEEDED_TO_MAP),
	USE(mremap, NEEDED_TO_TRACE),
	USE_WITH(madvise, 2, MADV_WIPEONFORK, NEEDED_TO_TRACE),
	USE_WITH(madvise, 2, MADV_DONTDUMP, 0),
	USE(openat, NEEDED_TO_LOAD | NEEDED_TO_MAP),
#ifdef SYS_open
	USE(open, NEEDED_TO_LOAD),
#endif
	USE(read, NEEDED_TO_LOAD),
	USE(pread64, NEEDED_TO_LOAD),
	USE(fstat, NEEDED_TO_LOAD),
	USE(newfstatat, NEEDED_TO_LOAD),
	USE(brk, NEEDED_TO_LOAD),
	USE(getrandom, NEEDED_TO_LOAD),
	USE_WITH(futex, 1, FUTEX_WAIT_PRIVATE, NEEDED_TO_LOAD),
	USE_WITH(futex, 1, FUTEX_WAKE_PRIVATE, NEEDED_TO_LOAD),
	USE_WITH(futex, 1, FUTEX_WAIT, 0),
	USE_WITH(futex, 1, FUTEX_WAKE, 0),
	USE(gettid, 0),
	USE(getppid, 0),
	USE_WITH(tkill, 1, 0, 0),
	USE_WITH(tgkill, 2, 0, 0),
	USE_WITH(prctl, 0, PR_GET_NAME, 0),
	USE_WITH(prctl, 0, PR_GET_TSC, 0),
	USE(prlimit64, 0),
	USE(rt_sigaction, 0),
	USE(rt_tgsigqueueinfo, 0),
	USE(sigaltstack, 0),
	USE(clock_gettime, 0),
	USE(process_vm_readv, 0),
	USE(getrusage, 0),
	USE(getcpu, 0),
	USE(perf_event_open, 0),
	USE(faccessat, 0),
	USE(memfd_create, 0),
	USE_WITH(clone, 0, THREAD_CLONE_FLAGS, NEEDED_FOR_A_THREAD),
	USE(clone3, NEEDED_FOR_A_THREAD),
	USE(pwrite64, 0),
	USE(mlock, 0),
	USE(mlock2, 0),
	USE(munlock, 0),
	USE(munlockall, 0),
	USE_WITH(socketpair, 0, AF_UNIX, 0),
	USE(restart_syscall, 0),
	USE(ppoll, 0),
};
const size_t sandbox_use_count = ARRAY_SIZE(sandbox_uses);

_Static_assert(ARRAY_SIZE(sandbox_uses) < 64, "a mask has a bit for each use");

/* A word of the filter's machine, which may depend on an argument that is not known. */
struct word {
	uint32_t value;
	bool is_known;
};

/* One way through the filter. What it stores in its memory counts as unknown. */
struct path {
	size_t at;
	struct word a, x;
};

uint64_t sandbox_use_of(long number, const long arguments[6])
{
	for (size_t i = 0; i < ARRAY_SIZE(sandbox_uses); i++) {
		const struct sandbox_use *use = &sandbox_uses[i];

		if (use->number == number && (use->argument == SANDBOX_ANY_ARGUMENT ||
					      arguments[use->argument] == use->value))
			return 1ULL << i;
	}
	return SANDBOX_UNLISTED;
}

uint64_t sandbox_needed(unsigned needs)
{
	uint64_t mask = 0;

	for (size_t i = 0; i < ARRAY_SIZE(sandbox_uses); i++)
		mask |= (uint64_t)((sandbox_uses[i].needs & needs) != 0) << i;
	return mask;
}

static struct word load(const struct sandbox_use *use, uint32_t audit_arch,
			const struct sock_filter *step)
{
	const uint32_t argument_at =
		offsetof(struct seccomp_data, args) + 8U * (uint32_t)use->argument;

	if (BPF_MODE(step->code) == BPF_IMM)
		return (struct word){ step->k, true };
	if (BPF_MODE(step->code) == BPF_LEN)
		return (struct word){ sizeof(struct seccomp_data), true };
	if (BPF_MODE(step->code) != BPF_ABS)
		return (struct word){};
	if (step->k == offsetof(struct seccomp_data, nr))
		return (struct word){ use->number, true };
	if (step->k == offsetof(struct seccomp_data, arch))
		return (struct word){ audit_arch, true };
	return (struct word){ step->k == argument_at ? use->value : 0,
			      use->argument != SANDBOX_ANY_ARGUMENT && step->k - argument_at < 8 };
}

static struct word compute(unsigned operation, struct word a, struct word b)
{
	bool is_known = a.is_known && b.is_known;

	switch (operation) {
	case BPF_AND:
		return (struct word){ a.value & b.value, is_known || (b.is_known && !b.value) };
	case BPF_OR:
		return (struct word){ a.value | b.value, is_known };
	case BPF_XOR:
		return (struct word){ a.value ^ b.value, is_known };
	case BPF_ADD:
		return (struct word){ a.value + b.value, is_known };
	case BPF_SUB:
		return (struct word){ a.value - b.value, is_known };
	case BPF_LSH:
		return (struct word){ a.value << b.value % 32, is_known && b.value < 32 };
	case BPF_RSH:
		return (struct word){ a.value >> b.value % 32, is_known && b.value < 32 };
	default:
		return (struct word){};
	}
}

static bool holds(unsigned comparison, uint32_t a, uint32_t b)
{
	if (comparison == BPF_JSET)
		return a & b;
	return comparison == BPF_JEQ ? a == b : comparison == BPF_JGT ? a > b : a >= b;
}

static bool is_harmless(struct word verdict)
{
	uint32_t action = verdict.value & SECCOMP_RET_ACTION_FULL;

	return verdict.is_known && (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
				    action == SECCOMP_RET_ERRNO);
}

/* Follows both ways from each branch on something unknown. */
static bool is_safe(const struct sock_filter *filter, size_t length, uint32_t audit_arch,
		    const struct sandbox_use *use)
{
	struct path pending[MOST_PENDING_BRANCHES], path = { 0, { 0, true }, { 0, true } };
	size_t pending_count = 0;

	for (int steps = 0; steps < MOST_STEPS && path.at < length; steps++) {
		const struct sock_filter *step = &filter[path.at++];
		const struct word constant = { step->k, true };
		struct word operand = BPF_SRC(step->code) == BPF_X ? path.x : constant;

		switch (BPF_CLASS(step->code)) {
		case BPF_LD:
			path.a = load(use, audit_arch, step);
			break;
		case BPF_LDX:
			path.x = load(use, audit_arch, step);
			break;
		case BPF_ALU:
			path.a = compute(BPF_OP(step->code), path.a, operand);
			break;
		case BPF_MISC:
			path.a = path.x = BPF_MISCOP(step->code) == BPF_TAX ? path.a : path.x;
			break;
		case BPF_JMP:
			if (BPF_OP(step->code) == BPF_JA) {
				path.at += step->k;
			} else if (path.a.is_known && operand.is_known) {
				path.at += holds(BPF_OP(step->code), path.a.value, operand.value)
						   ? step->jt
						   : step->jf;
			} else if (pending_count == MOST_PENDING_BRANCHES) {
				return false;
			} else {
				/*
				 * The farther branch ends sooner, so few paths are pending at once.
				 */
				pending[pending_count] = path;
				pending[pending_count++].at += MIN(step->jt, step->jf);
				path.at += MAX(step->jt, step->jf);
			}
			break;
		case BPF_RET:
			if (!is_harmless(BPF_RVAL(step->code) == BPF_A ? path.a : constant))
				return false;
			if (!pending_count)
				return true;
			path = pending[--pending_count];
			break;
		default:
			break;
		}
	}
	return false;
}

uint64_t sandbox_forbidden_by(const struct sock_filter *filter, size_t length, uint32_t audit_arch)
{
	uint64_t forbidden = SANDBOX_UNLISTED;

	for (size_t i = 0; i < ARRAY_SIZE(sandbox_uses); i++)
		forbidden |= (uint64_t)!is_safe(filter, length, audit_arch, &sandbox_uses[i]) << i;
	return forbidden;
}
