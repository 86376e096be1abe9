/* The filter on seeded random call trees. */
#include "tests/unit/support/random_trace.h"
#include "tests/unit/support/sketch.h"

#include "tests/unit/support/test.h"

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

static void remove_counts(char *text)
{
	char *end = text, *rest = text;

	do {
		char *word = rest;

		rest = strchr(word, ' ');
		if (rest)
			*rest++ = '\0';
		if (strstr(word, EVENT_NAME_COUNTS))
			continue;
		if (end != text)
			*end++ = ' ';

		size_t length = strlen(word);

		memmove(end, word, length);
		end += length;
	} while (rest);
	*end = '\0';
}

TEST(counts_anywhere_change_nothing_else)
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		auto_trace trace = random_trace_new(seed, true);
		auto_vec struct bytes sketch = {};
		unsigned spaces = seed;

		for (const char *at = trace.sketch; *at; at++) {
			text_add_char(&sketch, *at);
			text_add(&sketch,
				 *at == ' ' && spaces++ % 3 == 0 ? "!" EVENT_NAME_COUNTS " " : "");
		}

		auto_free char *left =
			sketch_filter(text_string(&sketch), trace.options, FILTER_ANALYSIS, true);

		remove_counts(left);
		expect_same(seed, &trace, trace.expected, left);
	}
}

/* Feeds records as the recorder's sprint does. Returns how many calls it has left out. */
static size_t take_without_droppable(struct filter *filter, const struct filter_table *table,
				     const struct sketch *sketch)
{
	auto_vec VEC(struct record) batch = {};
	uint64_t droppable_ns = filter_droppable_ns(filter);
	size_t left_out = 0;

	vec_for_each(record, &sketch->records) {
		if (record->kind == RECORD_EXIT && batch.count &&
		    record->time - vec_last(&batch).time < droppable_ns) {
			batch.count--;
			left_out++;
			continue;
		}
		vec_push(&batch, *record);
		if (record->kind != RECORD_ENTRY || filter_rule_of(table, record->id)->flags) {
			filter_take(filter, batch.items, batch.count);
			batch.count = 0;
			droppable_ns = filter_droppable_ns(filter);
		}
	}
	filter_take(filter, batch.items, batch.count);
	return left_out;
}

TEST(leaving_out_droppable_calls_changes_nothing)
{
	size_t left_out = 0;

	for (unsigned seed = 0; seed < SEEDS; seed++) {
		auto_trace trace = random_trace_new(seed, false);
		auto_cleanup(sketch_free) struct sketch sketch = {};

		sketch_parse(&sketch, trace.sketch);

		struct sketch_printer printer = { &sketch, .shows_times = true };
		struct filter_rules *rules = sketch_rules(&sketch, trace.options, FILTER_RECORDING);
		struct filter_switches *switches = filter_switches_new(rules);
		struct filter *filter = filter_new(rules, switches, sketch_print, &printer);

		left_out += take_without_droppable(filter, filter_rules_table(rules), &sketch);
		filter_flush(filter);
		expect_same(seed, &trace, trace.expected, text_string(&printer.text));
		vec_free(&printer.text);
		filter_free(filter);
		filter_switches_free(switches);
		filter_rules_free(rules);
	}
	assert_true(left_out > SEEDS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(analysis_agrees_with_the_model),
		cmocka_unit_test(recording_agrees_with_the_model),
		cmocka_unit_test(counts_anywhere_change_nothing_else),
		cmocka_unit_test(leaving_out_droppable_calls_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
