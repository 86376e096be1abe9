/* What a budget moves, for loads that are made up. */
#include "recorder/events/budget.h"
#include "utils/clock.h"
#include "utils/text.h"

#include "tests/unit/support/test.h"

#define CALL_NS 25
#define PERIOD_NS (100 * NS_PER_MS)

enum {
	PLAIN,
	OTHER,
	NAMED,
	NEVER_UNPATCHED,
	CAPTURING,
	FUNCTION_COUNT
};

static void describe(void *context, uint32_t id, struct budget_function *out)
{
	(void)context;
	out->cost_factor = id == CAPTURING ? 100 : 1;
	out->last_step = id == NAMED             ? BUDGET_TIMED
			 : id == NEVER_UNPATCHED ? BUDGET_COUNTED
						 : BUDGET_UNPATCHED;
}

static struct budget budget;

static void begin(double share)
{
	vec_free(&budget.functions);
	budget = (struct budget){ .share = share, .describe = describe };
}

/* One review of a program that used `cpu_ms`. Its moves read like "0 counted, 1 unpatched". */
static void expect_review(const struct function_load *calls, uint64_t cpu_ms, const char *expected)
{
	struct load load = { .cpu_ns = cpu_ms * NS_PER_MS };
	auto_vec struct budget_moves moves = {};
	auto_vec struct bytes text = {};

	for (int id = 0; id < FUNCTION_COUNT; id++)
		vec_push(&load.functions, calls[id]);
	budget_review(&budget, &load, PERIOD_NS, CALL_NS, &moves);
	assert_int_equal(load.functions.count + load.cpu_ns, 0);
	vec_free(&load.functions);
	vec_for_each(move, &moves)
		text_printf(&text, "%s%u %s", text.count ? ", " : "", move->id,
			    move->step == BUDGET_COUNTED ? "counted" : "unpatched");
	assert_string_equal(text_string(&text), expected);
}

#define CALLS(...) ((const struct function_load[FUNCTION_COUNT]){ __VA_ARGS__ })

TEST(a_load_within_the_share_moves_nothing_however_long_it_lasts)
{
	begin(0.2);
	for (int i = 0; i < 1000; i++)
		expect_review(CALLS([PLAIN] = { .timed = 300000 }), 100, "");
}

TEST(a_load_just_above_the_share_moves_once_its_debt_has_grown)
{
	begin(0.2);
	expect_review(CALLS([PLAIN] = { .timed = 450000 }), 100, "");
	expect_review(CALLS([PLAIN] = { .timed = 450000 }), 100, "0 counted");
}

TEST(a_quiet_time_pays_for_a_burst)
{
	begin(0.2);
	for (int i = 0; i < 10; i++) {
		expect_review(CALLS([PLAIN] = { .timed = 450000 }), 100, "");
		expect_review(CALLS([PLAIN] = { .timed = 0 }), 100, "");
	}
}

TEST(the_hottest_function_goes_first_and_no_more_than_are_needed)
{
	begin(0.2);
	expect_review(CALLS([PLAIN] = { .timed = 10000 }, [OTHER] = { .timed = 2000000 }), 100,
		      "1 counted");
}

TEST(capturing_makes_a_function_hotter)
{
	begin(0.2);
	expect_review(CALLS([PLAIN] = { .timed = 40000 }, [CAPTURING] = { .timed = 20000 }), 100,
		      "4 counted");
}

TEST(a_function_is_unpatched_only_if_counting_costs_too_much_as_well)
{
	begin(0.2);
	expect_review(CALLS([PLAIN] = { .timed = 2000000 }), 100, "0 counted");
	expect_review(CALLS([PLAIN] = { .counted = 2000000 }), 100, "");
	expect_review(CALLS([PLAIN] = { .counted = 20000000 }), 100, "0 unpatched");
}

TEST(hidden_calls_can_unpatch_a_function)
{
	begin(0.2);
	expect_review(CALLS([OTHER] = { .hidden = 20000000 }), 100, "1 unpatched");
}

TEST(timed_calls_that_arrive_after_a_move_move_nothing)
{
	begin(0.2);
	expect_review(CALLS([PLAIN] = { .timed = 2000000 }), 100, "0 counted");
	expect_review(CALLS([PLAIN] = { .timed = 2000000 }, [OTHER] = { .timed = 1000 }), 100, "");
}

TEST(timed_calls_that_arrive_after_a_move_do_not_make_counting_seem_too_costly)
{
	begin(0.2);
	expect_review(CALLS([PLAIN] = { .timed = 2000000 }), 100, "0 counted");
	expect_review(CALLS([PLAIN] = { .timed = 2000000, .counted = 2000000 }), 100, "");
}

TEST(counts_that_come_later_than_their_cpu_time_unpatch_nothing)
{
	begin(0.2);
	expect_review(CALLS([PLAIN] = { .timed = 2000000 }), 100, "0 counted");
	expect_review(CALLS([PLAIN] = { .counted = 0 }), 100, "");
	expect_review(CALLS([PLAIN] = { .counted = 2000000 }), 0, "");
	expect_review(CALLS([PLAIN] = { .counted = 2000000 }), 100, "");
}

TEST(a_named_function_stays_and_leaves_room_for_cool_ones)
{
	begin(0.2);
	for (int i = 0; i < 100; i++)
		expect_review(CALLS([NAMED] = { .timed = 2000000 }, [PLAIN] = { .timed = 1000 }),
			      100, "");
	assert_true(budget.excess_ns > budget.allowed_ns);
}

TEST(a_function_that_cannot_be_unpatched_stays_counted)
{
	begin(0.2);
	expect_review(CALLS([NEVER_UNPATCHED] = { .timed = 2000000 }), 100, "3 counted");
	expect_review(CALLS([NEVER_UNPATCHED] = { .counted = 20000000 }), 100, "");
}

TEST(a_nearly_idle_program_keeps_its_few_calls)
{
	begin(0.2);
	for (int i = 0; i < 1000; i++)
		expect_review(CALLS([PLAIN] = { .timed = 10000 }), 1, "");
}

TEST(a_rare_function_never_moves)
{
	begin(0.000001);
	expect_review(CALLS([PLAIN] = { .timed = 2000000 }, [OTHER] = { .timed = 5 }), 100,
		      "0 counted");
	for (int i = 0; i < 100; i++)
		expect_review(CALLS([OTHER] = { .timed = 5 }), 100, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_load_within_the_share_moves_nothing_however_long_it_lasts),
		cmocka_unit_test(a_load_just_above_the_share_moves_once_its_debt_has_grown),
		cmocka_unit_test(a_quiet_time_pays_for_a_burst),
		cmocka_unit_test(the_hottest_function_goes_first_and_no_more_than_are_needed),
		cmocka_unit_test(capturing_makes_a_function_hotter),
		cmocka_unit_test(a_function_is_unpatched_only_if_counting_costs_too_much_as_well),
		cmocka_unit_test(hidden_calls_can_unpatch_a_function),
		cmocka_unit_test(timed_calls_that_arrive_after_a_move_move_nothing),
		cmocka_unit_test(
			timed_calls_that_arrive_after_a_move_do_not_make_counting_seem_too_costly),
		cmocka_unit_test(counts_that_come_later_than_their_cpu_time_unpatch_nothing),
		cmocka_unit_test(a_named_function_stays_and_leaves_room_for_cool_ones),
		cmocka_unit_test(a_function_that_cannot_be_unpatched_stays_counted),
		cmocka_unit_test(a_nearly_idle_program_keeps_its_few_calls),
		cmocka_unit_test(a_rare_function_never_moves),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
