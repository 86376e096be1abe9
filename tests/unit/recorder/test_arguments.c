/* Plans for this program's own functions and for libc's, without a traced process. */
#include "binary/elf/symbols.h"
#include "libmcount/capture/capture.h"
#include "recorder/values/arguments.h"
#include "trace/value.h"

#include "tests/unit/support/test.h"

struct fixture {
	struct elf_file *self;
	struct items triggers;
	struct arguments *arguments;
	struct capture_history *history;
	size_t calls;
};

static void fixture_open(struct fixture *fixture, const char *triggers)
{
	struct capture_config options = { .automatic = true };
	struct pattern_style style = {};

	*fixture = (struct fixture){};
	assert_null(elf_file_open("/proc/self/exe", &fixture->self));
	assert_null(items_parse(triggers, style, ACTION_ANY, &fixture->triggers));
	assert_null(arguments_new(&options, style, &fixture->triggers, NULL, &fixture->arguments));
}

static void fixture_close(struct fixture *fixture)
{
	capture_history_free(fixture->history);
	arguments_free(fixture->arguments);
	items_free(&fixture->triggers);
	elf_file_close(fixture->self);
}

static const struct capture_plan *plan_of(struct fixture *fixture, const char *name,
					  uint64_t address)
{
	struct traced_function function = {
		fixture->self, address, name, name, NULL, "self", .is_library_call = !address
	};

	return arguments_plan(fixture->arguments, &function);
}

TEST(two_integers_take_two_steps_on_registers)
{
	struct fixture fixture;

	fixture_open(&fixture, "add@arg1/i32,arg2");

	const struct capture_plan *plan = plan_of(&fixture, "add", 0);
	struct cursor program = capture_plan_program(plan, false);
	struct capture_step step = {};

	assert_int_equal(capture_room(program.at, cursor_left(&program)), 12);
	cursor_take(&program, sizeof(struct capture_header));
	assert_int_equal(cursor_left(&program), 2 * sizeof(step));
	while (cursor_copy(&program, &step, sizeof(step)))
		assert_int_equal(step.operation, CAPTURE_GENERAL);
	program = capture_plan_program(plan, true);
	assert_int_equal(cursor_left(&program), 0);
	assert_null(plan_of(&fixture, "unknown", 0));
	fixture_close(&fixture);
}

static struct elf_file *find_self(void *fixture, uint64_t address, uint64_t *bias)
{
	*bias = address & ~0xffffULL;
	return ((struct fixture *)fixture)->self;
}

static void expect_whole_values(const void *payload, size_t size)
{
	struct cursor values = cursor_over(payload, size);
	struct value value;

	while (value_next(&values, &value))
		assert_in_range(value.type, 0, VALUE_TYPE_COUNT - 1);
	assert_false(values.failed);
}

static void take_event(void *fixture __attribute__((unused)), const char *name, const void *payload,
		       size_t size)
{
	assert_non_null(name);
	expect_whole_values(payload, size);
}

static void take_call(void *fixture, const void *payload, size_t size)
{
	((struct fixture *)fixture)->calls++;
	expect_whole_values(payload, size);
}

static void decode_rubbish(struct fixture *fixture, const struct capture_plan *plan, bool is_return)
{
	struct capture_sink sink = { fixture, find_self, take_event, take_call };
	struct cursor program = capture_plan_program(plan, is_return);
	size_t room = capture_room(program.at, cursor_left(&program));
	size_t size = random() % 4 ? room : (size_t)random() % (room + 1);
	auto_free uint8_t *bytes = xmalloc(size + 1);
	size_t before = fixture->calls;

	for (size_t i = 0; i < size; i++)
		bytes[i] = random() % 2 ? (uint8_t)random() : 0;
	arguments_decode(fixture->arguments, &fixture->history,
			 &(struct capture_sample){ plan, is_return, 0, bytes, size }, &sink);
	assert_int_equal(fixture->calls, before + 1);
}

TEST(any_bytes_decode_to_one_call_with_whole_values)
{
	struct fixture fixture;
	struct symbols symbols;

	fixture_open(&fixture, ".@callsite,read=proc/statm;^e@arg1/S,arg2/t9,fparg1/80,retval/s");
	symbols_load(fixture.self, NULL, &symbols);
	srandom(1);
	for (const struct symbol *each = symbols.items; each < symbols.items + symbols.count;
	     each++) {
		const struct capture_plan *plan = plan_of(&fixture, each->name, each->address);

		for (size_t round = 0; round < 6; round++)
			decode_rubbish(&fixture, plan, round % 2);
	}
	symbols_free(&symbols);
	fixture_close(&fixture);
}

static void keep_payload(void *kept, const void *payload, size_t size)
{
	bytes_add(kept, payload, size);
}

static void expect_same_numbers(struct fixture *fixture, const struct capture_plan *plan,
				bool is_return)
{
	const struct plain_numbers *numbers = &capture_plan_numbers(plan)[is_return];
	uint8_t room[(MOST_PLAIN_NUMBERS + 2) * sizeof(uint64_t)], quick[PLAIN_NUMBERS_ROOM];
	uint8_t *output = room + sizeof(uint64_t); /* the short cut reads before it */
	auto_vec struct bytes slow = {};

	for (size_t i = 0; i < sizeof(room); i++)
		room[i] = random() % 3 ? 0 : (uint8_t)random();
	arguments_decode(
		fixture->arguments, &fixture->history,
		&(struct capture_sample){ plan, is_return, 0, output, numbers->output_size },
		&(struct capture_sink){ &slow, .call = keep_payload });
	assert_int_equal(plain_numbers_put(numbers, output, quick) - quick, slow.count);
	assert_memory_equal(quick, slow.items, slow.count);
}

TEST(the_short_cut_for_numbers_gives_the_same_payload)
{
	struct fixture fixture;
	struct symbols symbols;
	size_t compared = 0;

	fixture_open(&fixture,
		     "^a@arg1/i8,arg2/u16,arg3/x32,arg4/c,arg5/o,retval/i32;^e@arg2,arg1");
	symbols_load(fixture.self, NULL, &symbols);
	srandom(1);
	for (const struct symbol *each = symbols.items; each < symbols.items + symbols.count;
	     each++) {
		const struct capture_plan *plan = plan_of(&fixture, each->name, each->address);
		const struct plain_numbers *ends = plan ? capture_plan_numbers(plan) : NULL;

		for (size_t round = 0; ends && round < 20; round++) {
			if (ends[round % 2].count) {
				expect_same_numbers(&fixture, plan, round % 2);
				compared++;
			}
		}
	}
	assert_true(compared > 500);
	symbols_free(&symbols);
	fixture_close(&fixture);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_integers_take_two_steps_on_registers),
		cmocka_unit_test(any_bytes_decode_to_one_call_with_whole_values),
		cmocka_unit_test(the_short_cut_for_numbers_gives_the_same_payload),
	};

	unsetenv("DEBUGINFOD_URLS");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
