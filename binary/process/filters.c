#include "binary/process/filters.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "arch/arch.h"
#include "binary/process/process.h"
#include "utils/text.h"
#include "wire/sandbox.h"

#define MOST_NAMES 4

/* Makes each call with arguments that make it fail. If one kills the process, `next` says which. */
static _Noreturn void try_uses(volatile size_t *next)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	for (; *next < sandbox_use_count; ++*next) {
		const struct sandbox_use *use = &sandbox_uses[*next];
		long arguments[6] = { -1, -1, -1, -1, -1, -1 };

		if (use->argument != SANDBOX_ANY_ARGUMENT)
			arguments[use->argument] = use->value;

		/* The tool's own signal handlers need it. */
		if (use->number != SYS_rt_sigreturn)
			syscall(use->number, arguments[0], arguments[1], arguments[2], arguments[3],
				arguments[4], arguments[5]);
	}
	_exit(EXIT_SUCCESS);
}

static uint64_t probe(void)
{
	size_t *next = mmap(NULL, sizeof(*next), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			    -1, 0);
	uint64_t forbidden = SANDBOX_UNLISTED;

	if (next == MAP_FAILED)
		return SANDBOX_EVERYTHING;
	for (; *next < sandbox_use_count; ++*next) {
		pid_t child = fork();

		if (!child)
			try_uses(next);
		if (child > 0)
			TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
		if (*next < sandbox_use_count)
			forbidden |= 1ULL << *next;
	}
	munmap(next, sizeof(*next));
	return forbidden;
}

uint64_t filters_forbid_here(void)
{
	static uint64_t forbidden;
	static bool is_known;

	if (!is_known && process_status_number(getpid(), "Seccomp"))
		forbidden = probe();
	is_known = true;
	return forbidden;
}

bool filters_are_like_ours(pid_t tid)
{
	long count = process_status_number(tid, "Seccomp_filters");

	return !process_status_number(tid, "Seccomp") ||
	       (count && count == process_status_number(getpid(), "Seccomp_filters"));
}

bool filters_can_be_read(void)
{
	auto_free char *capabilities = process_status(getpid(), "CapEff");

	return capabilities && (strtoull(capabilities, NULL, 16) >> CAP_SYS_ADMIN & 1) &&
	       !process_status_number(getpid(), "Seccomp");
}

bool filters_read(pid_t tid, uint64_t *forbidden)
{
	auto_free struct sock_filter *filter = xcalloc(BPF_MAXINSNS, sizeof(*filter));
	long length;

	*forbidden = 0;
	for (long index = 0; (length = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, index, filter)) > 0;
	     index++)
		*forbidden |= sandbox_forbidden_by(filter, (size_t)length, ARCH_HOST.audit_arch);
	return errno == ENOENT;
}

char *filters_name_uses(uint64_t uses)
{
	struct bytes names = {};
	const char *last = "";
	size_t count = 0;

	for (size_t i = 0; i < sandbox_use_count; i++) {
		if (!(uses >> i & 1) || !strcmp(last, sandbox_uses[i].name))
			continue;
		last = sandbox_uses[i].name;
		if (++count <= MOST_NAMES)
			text_printf(&names, "%s%s", names.count ? ", " : "", last);
	}
	if (count > MOST_NAMES)
		text_printf(&names, " and %zu more", count - MOST_NAMES);
	return text_string(&names);
}
