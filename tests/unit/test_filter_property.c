/* The filter on seeded random call trees. */
#include <setjmp.h>

#include "tests/unit/random_trace.h"
#include "tests/unit/sketch.h"

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define auto_trace auto_cleanup(random_trace_free) struct random_trace
#define SEEDS 3000

static void expect_same(unsigned seed, const struct random_trace *trace, const char *wanted,
			const char *got)
{
	if (strcmp(wanted, got) != 0)
		fail_msg("seed %u:%s\n%s\nwanted: %s\ngot:    %s", seed, trace->options,
			 trace->sketch, wanted, got);
}

static void compare_with_model(enum filter_stage stage)
{
	unsigned not_empty = 0;

	for (unsigned seed = 0; seed < SEEDS; seed++) {
		auto_trace trace = random_trace_new(seed, stage == FILTER_ANALYSIS);
		auto_free char *left = sketch_filter(trace.sketch, trace.options, stage, true);

		expect_same(seed, &trace, trace.expected, left);
		not_empty += *left != '\0';
	}
	assert_true(not_empty > SEEDS * 3 / 4);
}

TEST(analysis_agrees_with_the_model)
{
	compare_with_model(FILTER_ANALYSIS);
}

TEST(recording_agrees_with_the_model)
{
	compare_with_model(FILTER_RECORDING);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(analysis_agrees_with_the_model),
		cmocka_unit_test(recording_agrees_with_the_model),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
