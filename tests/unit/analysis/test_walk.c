/* However a walk is cut into chunks, pieces and threads, the calls add up to the same. */
#include "analysis/counted_calls.h"
#include "tests/unit/support/made_recording.h"

#include "tests/unit/support/test.h"

#define RECORDS 2000
#define SEEDS 40
#define THREADS 3

struct sums {
	struct {
		uint64_t calls, total, outermost_total, self, off_cpu, removed;
	} by_function[MADE_FUNCTIONS + 1]; /* and the time off the CPU */
};

static bool add_up(void *context, const struct step *step)
{
	if (step->kind != STEP_EXIT)
		return true;

	__typeof__(*((struct sums *)0)->by_function) *sum =
		&((struct sums *)context)->by_function[step->id];

	sum->calls += step->is_call;
	sum->total += step->times.total;
	sum->outermost_total += step->frame->is_recursive ? 0 : step->times.total;
	sum->self += step->times.self;
	sum->off_cpu += step->times.off_cpu;
	sum->removed += step->times.total_removed;
	return true;
}

static struct filter_rules *make_rules(const struct recording *recording,
				       const struct filter_options *filter)
{
	struct filter_rules *rules;

	assert_null(filter_rules_new(filter, FILTER_ANALYSIS, &rules));
	for (uint32_t id = 0; id < MADE_FUNCTIONS; id++)
		filter_rules_add_function(
			rules, id,
			&(struct function_facts){ recording_function(recording, id)->name,
						  .module_path = "/bin/made" });
	for (uint32_t id = 0; id < recording->catalog.events.count; id++)
		filter_rules_add_event(rules, id, recording_event(recording, id)->name);
	return rules;
}

static struct sums sums_of(unsigned seed, size_t chunk_size, size_t threads,
			   const struct filter_options *filter, struct walk_options options)
{
	auto_close int fd = made_recording_write(seed, RECORDS, chunk_size);
	auto_recording struct recording *recording = NULL;
	struct sums parts[THREADS] = {};

	assert_null(made_recording_open(fd, &recording));

	struct filter_rules *rules = make_rules(recording, filter);

	options.rules = rules;
	walk_in_parallel(recording, &options, add_up, (void *[]){ &parts[0], &parts[1], &parts[2] },
			 threads);
	filter_rules_free(rules);
	for (size_t i = 0; i < sizeof(*parts) / sizeof(uint64_t); i++)
		((uint64_t *)parts)[i] += ((uint64_t *)&parts[1])[i] + ((uint64_t *)&parts[2])[i];
	return parts[0];
}

/* Merging by time takes no short cut, and one chunk leaves nothing to skip or to join. */
static void expect_same_sums(const struct filter_options *filter, bool has_range)
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		struct walk_options options = { .from = has_range ? 20000 + 3001 * seed : 0,
						.until = has_range ? 20000 + 9001 * seed : 0 };
		struct sums alone = sums_of(seed, 7 + seed, 1, filter, options);
		struct sums shared = sums_of(seed, 7 + seed, THREADS, filter, options);

		options.in_time_order = true;

		struct sums plain = sums_of(seed, RECORDS, 1, filter, options);

		assert_true(plain.by_function[0].calls || !seed);
		assert_memory_equal(&alone, &plain, sizeof(plain));
		assert_memory_equal(&shared, &plain, sizeof(plain));
	}
}

TEST(without_a_filter)
{
	expect_same_sums(&(struct filter_options){}, false);
}

TEST(within_a_range)
{
	expect_same_sums(&(struct filter_options){}, true);
}

TEST(with_a_time_filter_that_skips_chunks)
{
	expect_same_sums(&(struct filter_options){ .time_ns = 5000 }, false);
}

TEST(with_filters_by_name_and_depth)
{
	struct filter_item items[] = { { 'F', "a" }, { 'N', "b" }, { 'H', "c" } };
	const struct filter_options filter = { { items, ARRAY_SIZE(items), 0 }, .depth = 3 };

	expect_same_sums(&filter, false);
	expect_same_sums(&filter, true);
}

TEST(counts_do_not_end_a_stretch_off_the_cpu)
{
	auto_close int fd = made_recording_write_naps(101);
	auto_recording struct recording *recording = NULL;

	assert_null(made_recording_open(fd, &recording));
	assert_int_equal(counted_calls_add_up(recording, (struct walk_options){}), 2 * 101);
	for (size_t threads = 1; threads <= THREADS; threads++) {
		struct sums parts[THREADS] = {};
		uint64_t off_cpu = 0;

		walk_in_parallel(recording, &(struct walk_options){}, add_up,
				 (void *[]){ &parts[0], &parts[1], &parts[2] }, threads);
		for (size_t i = 0; i < THREADS; i++)
			off_cpu += parts[i].by_function[0].off_cpu;
		assert_int_equal(off_cpu, 30 * 101);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(without_a_filter),
		cmocka_unit_test(within_a_range),
		cmocka_unit_test(with_a_time_filter_that_skips_chunks),
		cmocka_unit_test(with_filters_by_name_and_depth),
		cmocka_unit_test(counts_do_not_end_a_stretch_off_the_cpu),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
