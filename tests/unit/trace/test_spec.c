/* The grammar of patterns, actions, argument specs and times, and where its errors point. */
#include "trace/filter/spec.h"
#include "utils/text.h"

#include "tests/unit/support/test.h"

#define auto_items auto_cleanup(items_free) struct items

static struct items parsed(const char *text)
{
	struct items items = {};
	struct error *err = items_parse(text, (struct pattern_style){}, ACTION_ANY, &items);

	if (err)
		fail_msg("%s", err->message);
	return items;
}

static bool matches(const char *text, enum pattern_syntax syntax, const char *name)
{
	auto_cleanup(pattern_free) struct pattern pattern;

	assert_null(pattern_compile(text, (struct pattern_style){ .syntax = syntax }, &pattern));
	return pattern_matches(&pattern, name);
}

/* The text is `good` and then `bad`, and the mark must stand where they meet. */
static void expect_mistake(const char *good, const char *bad, const char *words)
{
	auto_free char *text = xasprintf("%s%s", good, bad);
	auto_free char *quote = xasprintf("\n    %s\n    %*s^", text, (int)strlen(good), "");
	auto_items items = {};
	struct error *err = items_parse(text, (struct pattern_style){}, ACTION_ANY, &items);

	if (!err || !strstr(err->message, quote) || !strstr(err->message, words))
		fail_msg("%s: %s", text, err ? err->message : "accepted");
	error_free(err);
}

static uint64_t duration(const char *text)
{
	uint64_t ns = 0;

	assert_null(duration_parse(text, &ns));
	return ns;
}

TEST(a_plain_pattern_is_a_whole_name)
{
	assert_true(matches("sort", PATTERN_REGEX, "sort"));
	assert_false(matches("sort", PATTERN_REGEX, "qsort"));
	assert_true(matches("so.t", PATTERN_REGEX, "qsort_r"));
	assert_true(matches("*sort", PATTERN_GLOB, "qsort"));
	assert_false(matches("*sort", PATTERN_GLOB, "qsort_r"));
}

TEST(cxx_names_need_no_escapes)
{
	assert_true(matches("operator new[]", PATTERN_REGEX, "operator new[]"));
	assert_true(matches("Matrix::operator[]", PATTERN_REGEX, "Matrix::operator[]"));
	assert_true(matches("Sum::operator+=", PATTERN_REGEX, "Sum::operator+="));
	assert_true(matches("_ZN2ns3fooEi", PATTERN_REGEX, "ns::foo"));
}

TEST(times_take_units_and_fractions)
{
	assert_int_equal(duration("7"), 7);
	assert_int_equal(duration("1.05ms"), 1050000);
	assert_int_equal(duration("10usec"), 10000);
	assert_int_equal(duration("1.5m"), 90000000000);
	assert_int_equal(duration("933.446256541s"), 933446256541);
}

TEST(actions_carry_their_values)
{
	auto_items items = parsed("f@depth=3,time=2us,size=9,color=cyan,libm;"
				  "g@read=page-fault,read=proc/statm,if:arg2/u16 >= 0x10,trace-on");
	const struct actions *f = &items.items[0].actions, *g = &items.items[1].actions;

	assert_int_equal(f->flags, ACTION_DEPTH | ACTION_TIME | ACTION_SIZE | ACTION_COLOR);
	assert_true(f->depth == 3 && f->time_ns == 2000 && f->size == 9 && f->color == COLOR_CYAN);
	assert_string_equal(items.items[0].module, "libm");
	assert_int_equal(g->flags, ACTION_READ | ACTION_CONDITION | ACTION_TRACE_ON);
	assert_int_equal(g->reads, READ_PAGE_FAULT | READ_STATM);
	assert_true(g->condition.argument == 2 && g->condition.size == 2 &&
		    g->condition.is_unsigned);
	assert_true(g->condition.comparison == COMPARE_AT_LEAST && g->condition.operand == 16);
}

TEST(specs_have_formats_sizes_and_places)
{
	auto_items items = parsed("f@arg1,arg2/c,fparg1/80,arg3/t16:Pair<a, b>%RDI+XMM0,"
				  "arg4/e:ns::Suit%stack+2,retval/i32");
	const struct arg_spec *specs = items.items[0].specs.items;

	assert_int_equal(items.items[0].specs.count, 6);
	assert_true(specs[0].format == 'd' && specs[0].size == 8 && !specs[0].format_given);
	assert_true(specs[1].format == 'c' && specs[1].size == 1 && specs[1].number == 2);
	assert_true(specs[2].source == ARG_FLOAT && specs[2].size == 10);
	assert_string_equal(specs[3].type_name, "Pair<a, b>");
	assert_string_equal(specs[3].registers[1], "xmm0");
	assert_string_equal(specs[4].type_name, "ns::Suit");
	assert_int_equal(specs[4].stack_word, 2);
	assert_true(specs[5].source == ARG_RETURN && specs[5].format == 'i' && specs[5].size == 4);
}

TEST(a_pattern_never_replaces_the_spec_of_an_exact_name)
{
	auto_items items = parsed("^f@arg2/x,arg3/x;foo@arg1/s,arg2/i;f.@arg1/p,arg3/u,retval");
	auto_vec struct arg_specs merged = {};
	auto_vec struct bytes text = {};

	assert_true(items_merge_specs(&items, "foo", "prog", false, false, &merged));
	vec_for_each(spec, &merged)
		text_printf(&text, "%u%c ", spec->number, spec->format);
	assert_string_equal(text_string(&text), "2i 3u 1s ");
}

TEST(a_pattern_that_would_take_too_much_memory_is_refused)
{
	expect_mistake("", "((a{99}){99}){99}", "too many repetitions");
	expect_mistake("a++++++++++++++++++++++++++++++++", "+", "too many repetitions");
	expect_mistake("(|)(", "\\1\\1)*", "back-references");
	expect_mistake("((((((((((((((((((((((((((((((((", "(a", "groups are nested");
}

TEST(long_patterns_of_the_usual_kinds_are_taken)
{
	auto_vec struct bytes text = {};
	struct pattern pattern;

	for (int i = 0; i < 300; i++)
		text_printf(&text, "^(std::)?[]a-z[:digit:](*]{1,3}_%d(_v[0-9]+)?.*$|", i);
	text_add(&text, "^[0-9a-f]{40}$");
	assert_null(pattern_compile(text_string(&text), (struct pattern_style){}, &pattern));
	assert_true(pattern_matches(&pattern, "std::ab_299_v2"));
	assert_false(pattern_matches(&pattern, "std::abcd_299"));
	pattern_free(&pattern);
}

TEST(errors_point_at_the_mistake)
{
	expect_mistake("", "@depth=1", "a name or a pattern");
	expect_mistake("foo", "(bar", "regular expression");
	expect_mistake("foo", "[bar", "not closed");
	expect_mistake("a+?[z-", "a]", "out of order");
	expect_mistake("f(", "?i)", "nothing to repeat");
	expect_mistake("f", "{x}", "a count");
	expect_mistake("", "*foo", "--match=glob");
	expect_mistake("f@", "dpeth=2", "did you mean depth?");
	expect_mistake("f@depth", "", "expected =");
	expect_mistake("f@depth=", "x", "a depth");
	expect_mistake("f@depth=2", "x", "a comma or the end");
	expect_mistake("f@time=10", "xs", "a unit of time");
	expect_mistake("f@time=", "99999999999999999999999s", "too long");
	expect_mistake("f@color=", "pink", "red green");
	expect_mistake("f@trace,", "", "an action");
	expect_mistake("f@libm,", "libc", "the module already");
	expect_mistake("f@arg1/", "q", "a format");
	expect_mistake("f@arg1/i", "80", "8, 16, 32 or 64");
	expect_mistake("f@arg1/e", "", "enum");
	expect_mistake("f@arg1%", "rbp", "register");
	expect_mistake("f@if:arg1", "=1", "a comparison");
	expect_mistake("f@if:arg1==1,if:", "arg2==1", "one condition");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_plain_pattern_is_a_whole_name),
		cmocka_unit_test(cxx_names_need_no_escapes),
		cmocka_unit_test(times_take_units_and_fractions),
		cmocka_unit_test(actions_carry_their_values),
		cmocka_unit_test(specs_have_formats_sizes_and_places),
		cmocka_unit_test(a_pattern_never_replaces_the_spec_of_an_exact_name),
		cmocka_unit_test(a_pattern_that_would_take_too_much_memory_is_refused),
		cmocka_unit_test(long_patterns_of_the_usual_kinds_are_taken),
		cmocka_unit_test(errors_point_at_the_mistake),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
