/* What `top` adds up from a relay's counts events. */
#include "analysis/activity.h"
#include "analysis/relay.h"
#include "trace/counts.h"
#include "utils/clock.h"

#include "tests/unit/support/test.h"

enum {
	MAIN,
	LEAF,
	FUNCTION_COUNT
};
enum {
	COUNTS,
	SWITCH_OUT,
	SWITCH_IN
};

struct bench {
	struct relay relay;
	struct sink *sink;
	void *task;
	struct filter_rules *rules;
	struct activity *activity;
	struct activity_rows rows;
};

static void take(void *context, uint32_t task, const struct record *record)
{
	activity_take(((struct bench *)context)->activity, task, record);
}

/* Each number of these entries is below 128, and so is one byte. */
#define define(bench, type, fields)                                                                \
	(bench)->sink->operations->add_entry((bench)->sink, type,                                  \
					     cursor_over(fields, sizeof(fields)))

static void start(struct bench *bench, struct filter_options filter)
{
	static const struct relay_listener listener = { .take = take };

	*bench = (struct bench){ .relay = { &listener, .context = bench } };
	assert_null(filter_rules_new(&filter, FILTER_RECORDING, &bench->rules));
	bench->activity = activity_new(&bench->relay.recording, bench->rules, NS_PER_SECOND, true);
	bench->sink = relay_start(&bench->relay);
	define(bench, STORE_MODULE, "\0/bin/prog\0");
	define(bench, STORE_FUNCTION, "\0\0\20\20\0main\0");
	define(bench, STORE_FUNCTION, "\1\0\40\20\0leaf\0");
	define(bench, STORE_EVENT_TYPE, "\0" EVENT_NAME_COUNTS);
	define(bench, STORE_EVENT_TYPE, "\1" EVENT_NAME_SWITCH_OUT);
	define(bench, STORE_EVENT_TYPE, "\2" EVENT_NAME_SWITCH_IN);
	bench->task = bench->sink->operations->begin_task(bench->sink,
							  &(struct sink_task){ .name = "prog" });
	activity_advance(bench->activity, 1);
}

static void finish(struct bench *bench)
{
	bench->sink->operations->end_task(bench->task, 0);
	vec_free(&bench->rows);
	activity_free(bench->activity);
	filter_rules_free(bench->rules);
	relay_free(&bench->relay);
}

static void add(struct bench *bench, uint64_t time, enum record_kind kind, uint32_t id)
{
	bench->sink->operations->take(bench->task, &(struct record){ time, id, .kind = kind });
}

static void add_counts(struct bench *bench, uint64_t time, uint32_t function, uint64_t calls)
{
	auto_vec struct bytes counts = {}, payload = {};

	counts_add(&counts, (struct function_count){ function, calls });
	counts_make_payload(&counts, &payload);
	bench->sink->operations->take(bench->task,
				      &(struct record){ time, COUNTS, .kind = RECORD_EVENT,
							.payload_size = (uint32_t)payload.count,
							.payload = payload.items });
}

/* Zero if there is none. */
static struct activity_row row_of(struct bench *bench, const char *name)
{
	activity_sum(bench->activity, &bench->rows);
	vec_for_each(row, &bench->rows) {
		if (!strcmp(recording_function(&bench->relay.recording, row->function)->name, name))
			return *row;
	}
	return (struct activity_row){};
}

TEST(counted_calls_add_to_the_rate_and_not_to_the_mean)
{
	struct bench bench;

	start(&bench, (struct filter_options){});
	add(&bench, 100, RECORD_ENTRY, LEAF);
	add(&bench, 140, RECORD_EXIT, LEAF);
	add_counts(&bench, 200, LEAF, 999);
	add_counts(&bench, 300, MAIN, 5);
	assert_int_equal(row_of(&bench, "leaf").calls, 1000);
	assert_int_equal(row_of(&bench, "leaf").mean, 40);
	assert_true(row_of(&bench, "leaf").has_times);
	assert_int_equal(row_of(&bench, "main").calls, 5);
	assert_false(row_of(&bench, "main").has_times);
	finish(&bench);
}

TEST(counts_do_not_wake_a_thread)
{
	struct bench bench;

	start(&bench, (struct filter_options){});
	add(&bench, 100, RECORD_ENTRY, MAIN);
	add(&bench, 110, RECORD_EVENT, SWITCH_OUT);
	add_counts(&bench, 200, LEAF, 1);
	add(&bench, 900, RECORD_EVENT, SWITCH_IN);
	add(&bench, 910, RECORD_EXIT, MAIN);
	assert_int_equal(row_of(&bench, "main").self, 20);
	finish(&bench);
}

TEST(without_a_clock_no_row_has_times)
{
	struct bench bench;

	start(&bench, (struct filter_options){});
	define(&bench, STORE_INFO, "clock\0none");
	add(&bench, 100, RECORD_ENTRY, LEAF);
	add(&bench, 140, RECORD_EXIT, LEAF);
	add_counts(&bench, 200, LEAF, 2);
	assert_int_equal(row_of(&bench, "leaf").calls, 3);
	assert_int_equal(row_of(&bench, "leaf").mean, 0);
	assert_false(row_of(&bench, "leaf").has_times);
	finish(&bench);
}

TEST(a_filter_by_time_leaves_counted_calls_out_and_says_so)
{
	struct bench bench;

	start(&bench, (struct filter_options){ .time_ns = 10 });
	add_counts(&bench, 200, LEAF, 2);
	assert_int_equal(row_of(&bench, "leaf").calls, 0);
	assert_true(bench.rows.lacks_counted_calls);
	finish(&bench);
}

TEST(unknown_ids_are_ignored_and_sums_do_not_wrap)
{
	struct bench bench;

	start(&bench, (struct filter_options){});
	add_counts(&bench, 100, FUNCTION_COUNT, 1);
	add_counts(&bench, 100, UINT32_MAX, 1);
	add_counts(&bench, 100, LEAF, UINT64_MAX);
	add_counts(&bench, 100, LEAF, 2);
	assert_int_equal(row_of(&bench, "leaf").calls, MOST_COUNTED_CALLS);
	assert_int_equal(bench.rows.count, 1);
	finish(&bench);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counted_calls_add_to_the_rate_and_not_to_the_mean),
		cmocka_unit_test(counts_do_not_wake_a_thread),
		cmocka_unit_test(without_a_clock_no_row_has_times),
		cmocka_unit_test(a_filter_by_time_leaves_counted_calls_out_and_says_so),
		cmocka_unit_test(unknown_ids_are_ignored_and_sums_do_not_wrap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
