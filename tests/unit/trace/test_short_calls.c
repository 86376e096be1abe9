/* Passing over short calls without decoding them changes nothing that a walk with -t delivers. */
#include "analysis/walk.h"
#include "tests/unit/support/made_recording.h"
#include "trace/format/task_reader.h"
#include "utils/bytes.h"

#include "tests/unit/support/test.h"

#define RECORDS 20000
#define SEEDS 60

static struct recording *make(unsigned seed, size_t records_in_chunk)
{
	auto_close int fd = made_recording_write_runs(seed, RECORDS, records_in_chunk,
						      seed % 3 ? 20 + seed : RECORDS);
	struct recording *recording = NULL;

	assert_null(made_recording_open(fd, &recording));
	return recording;
}

/* From less than a block of records to more than a stretch. */
static uint64_t threshold_of(unsigned seed)
{
	return (3000 + 101 * (uint64_t)seed) << seed % 11;
}

static bool write_step(void *steps, const struct step *step)
{
	const uint64_t fields[] = { step->time,  step->previous_time, step->task->id,
				    step->id,    step->depth,         step->kind,
				    step->cause, step->payload_size };

	bytes_add(steps, fields, sizeof(fields));
	if (step->kind == STEP_EXIT)
		bytes_add(steps, &step->times, sizeof(step->times));
	return true;
}

/* A time= trigger turns every short cut off, even if it only repeats the time of -t. */
static struct bytes steps_of(const struct recording *recording, uint64_t shortest,
			     struct call_cost cost, bool reads_all)
{
	auto_free char *trigger = xasprintf("a@time=%llu", (unsigned long long)shortest);
	struct filter_item item = { 'T', trigger };
	const struct filter_options filter = { { &item, reads_all, 0 }, .time_ns = shortest };
	struct filter_rules *rules;
	struct bytes steps = {};

	assert_null(filter_rules_new(&filter, FILTER_ANALYSIS, &rules));
	for (uint32_t id = 0; id < MADE_FUNCTIONS; id++)
		walk_add_to_rules(rules, recording, id);
	for (uint32_t id = 0; id < recording->catalog.events.count; id++)
		filter_rules_add_event(rules, id, recording_event(recording, id)->name);
	walk(recording, &(struct walk_options){ rules, .compensates = true, .cost = cost },
	     write_step, &steps);
	filter_rules_free(rules);
	return steps;
}

static void expect_same_steps(const struct recording *recording, uint64_t shortest,
			      struct call_cost cost)
{
	auto_vec struct bytes fast = steps_of(recording, shortest, cost, false);
	auto_vec struct bytes full = steps_of(recording, shortest, cost, true);

	assert_true(full.count > 0);
	assert_int_equal(fast.count, full.count);
	assert_memory_equal(fast.items, full.items, full.count);
}

TEST(most_plain_records_are_counted_and_not_decoded)
{
	auto_recording struct recording *recording = make(0, RECORDS);
	struct unpacker unpacker = {};
	struct task_reader *reader =
		task_reader_open(recording, (struct task_slice){ 0, 0, 1 }, 500000, &unpacker);
	const struct record *records;
	size_t decoded = 0, dropped = 0;

	for (size_t count; (count = task_reader_read(reader, &records));) {
		for (size_t i = 0; i < count; i++) {
			decoded += records[i].kind != RECORD_DROPPED;
			dropped += records[i].kind == RECORD_DROPPED ? records[i].id : 0;
		}
	}
	assert_int_equal(decoded + dropped,
			 recording_task(recording, 0)->chunks.items[0].index.records);
	assert_true(decoded < RECORDS / 20);
	task_reader_close(reader);
	unpacker_free(&unpacker);
}

TEST(the_cost_of_each_dropped_call_is_taken_from_the_same_caller)
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		auto_recording struct recording *recording = make(seed, RECORDS);

		expect_same_steps(recording, threshold_of(seed), call_cost_from(20, 8));
	}
}

TEST(calls_that_span_chunks_are_the_same)
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		auto_recording struct recording *recording = make(seed, 500 + 97 * seed);

		expect_same_steps(recording, threshold_of(seed), (struct call_cost){});
	}
}

TEST(damage_is_found_at_the_same_record)
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		auto_recording struct recording *recording = make(seed, RECORDS / 2);
		struct store_calls_index *index =
			&recording->catalog.tasks.items[0].chunks.items[1].index;

		recording->catalog.tasks.items[0].chunks.items[0].index.longest = UINT64_MAX;
		if (seed % 2)
			index->last_time -= (index->last_time - index->first_time) / 2;
		else
			index->min_depth = MIN(index->min_depth + 2, index->open_depth);
		expect_same_steps(recording, threshold_of(seed), (struct call_cost){});
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(most_plain_records_are_counted_and_not_decoded),
		cmocka_unit_test(the_cost_of_each_dropped_call_is_taken_from_the_same_caller),
		cmocka_unit_test(calls_that_span_chunks_are_the_same),
		cmocka_unit_test(damage_is_found_at_the_same_record),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
