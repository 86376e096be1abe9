/* What a seccomp filter forbids is worked out without running anything under it. */
#include "wire/sandbox.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/arch.h"

#include "tests/unit/support/test.h"

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP_UNLESS(test, value, count) BPF_JUMP(BPF_JMP | (test), value, 0, count)
#define ANSWER(action) BPF_STMT(BPF_RET, action)
#define FORBIDDEN_BY(...)                                                                          \
	sandbox_forbidden_by((const struct sock_filter[]){ __VA_ARGS__ },                          \
			     ARRAY_SIZE(((const struct sock_filter[]){ __VA_ARGS__ })),            \
			     ARCH_HOST.audit_arch)

static uint64_t mapping_with(long protection)
{
	return sandbox_use_of(SYS_mmap, (const long[6]){ 0, 0, protection });
}

TEST(only_an_answer_that_the_program_would_notice_forbids)
{
	static const struct {
		uint32_t action;
		bool forbids;
	} answers[] = {
		{ SECCOMP_RET_ALLOW, false }, { SECCOMP_RET_ERRNO | EPERM, false },
		{ SECCOMP_RET_LOG, false },   { SECCOMP_RET_KILL_THREAD, true },
		{ SECCOMP_RET_TRAP, true },   { SECCOMP_RET_KILL_PROCESS, true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(answers); i++)
		assert_int_equal(FORBIDDEN_BY(LOAD(nr), SKIP_UNLESS(BPF_JEQ, SYS_gettid, 1),
					      ANSWER(answers[i].action), ANSWER(SECCOMP_RET_ALLOW)),
				 SANDBOX_UNLISTED |
					 answers[i].forbids * sandbox_use_of_number(SYS_gettid));
}

TEST(a_known_argument_decides)
{
	uint64_t forbidden = FORBIDDEN_BY(LOAD(nr), SKIP_UNLESS(BPF_JEQ, SYS_mmap, 3),
					  LOAD(args[2]), SKIP_UNLESS(BPF_JSET, PROT_EXEC, 1),
					  ANSWER(SECCOMP_RET_TRAP), ANSWER(SECCOMP_RET_ALLOW));

	assert_int_equal(forbidden, SANDBOX_UNLISTED | mapping_with(PROT_READ | PROT_EXEC));
}

TEST(an_unknown_argument_may_be_the_fatal_one)
{
	uint64_t forbidden = FORBIDDEN_BY(LOAD(nr), SKIP_UNLESS(BPF_JEQ, SYS_close, 3),
					  LOAD(args[0]), SKIP_UNLESS(BPF_JEQ, 77, 1),
					  ANSWER(SECCOMP_RET_TRAP), ANSWER(SECCOMP_RET_ALLOW));

	assert_int_equal(forbidden, SANDBOX_UNLISTED | sandbox_use_of_number(SYS_close));
}

TEST(a_filter_that_runs_off_its_end_forbids_everything)
{
	assert_int_equal(~FORBIDDEN_BY(LOAD(nr)) & ((1ULL << sandbox_use_count) - 1), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_an_answer_that_the_program_would_notice_forbids),
		cmocka_unit_test(a_known_argument_decides),
		cmocka_unit_test(an_unknown_argument_may_be_the_fatal_one),
		cmocka_unit_test(a_filter_that_runs_off_its_end_forbids_everything),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
