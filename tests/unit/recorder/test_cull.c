/* Which functions --cull drops, on machines where tracing a call costs little and much. */
#include "recorder/events/cull.h"

#include "tests/unit/support/test.h"

struct habit {
	double cost_ns;
	uint64_t duration_ns, period_ns;
	bool has_samples;
};

static bool is_culled(struct habit habit)
{
	auto_free struct pool *pool = xcalloc(1, sizeof(*pool));
	struct cull cull = { pool, .has_samples = habit.has_samples };
	bool was_culled = false;

	cull_note_call_cost(&cull, habit.cost_ns);
	for (uint64_t call = 0; call < 1024; call++) {
		uint64_t entry = call * habit.period_ns;

		was_culled = cull_count(
			&cull, &(struct record){ .time = entry + habit.duration_ns }, entry);
	}
	vec_free(&cull.tallies);
	assert_int_equal(pool->culled_count, was_culled);
	return was_culled;
}

TEST(a_low_or_unknown_cost_leaves_the_limits_alone)
{
	for (int cost = 0; cost <= 30; cost += 15) {
		assert_true(is_culled((struct habit){ cost, 249, 1000, true }));
		assert_false(is_culled((struct habit){ cost, 250, 1000, true }));
		assert_true(is_culled((struct habit){ cost, 59, 1000, false }));
		assert_false(is_culled((struct habit){ cost, 60, 1000, false }));
	}
}

TEST(an_empty_function_is_culled_whatever_a_call_costs)
{
	for (int cost = 10; cost < 10000; cost *= 2)
		assert_true(is_culled((struct habit){ cost, cost, 2UL * cost, false }));
}

TEST(a_function_that_dwarfs_the_cost_stays)
{
	for (int cost = 30; cost < 3000; cost *= 2)
		assert_false(is_culled((struct habit){ cost, 10UL * cost, 11UL * cost, true }));
}

TEST(a_rare_function_stays)
{
	assert_false(is_culled((struct habit){ 400, 300, 40000, true }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_low_or_unknown_cost_leaves_the_limits_alone),
		cmocka_unit_test(an_empty_function_is_culled_whatever_a_call_costs),
		cmocka_unit_test(a_function_that_dwarfs_the_cost_stays),
		cmocka_unit_test(a_rare_function_stays),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
