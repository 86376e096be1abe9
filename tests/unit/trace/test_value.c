/* Values survive their encoding and are shown as doc/ says. */
#include "trace/value.h"
#include "utils/text.h"

#include "tests/unit/support/test.h"

#define expect(shown, ...) expect_shown(shown, &(struct value){ .type = __VA_ARGS__ })

static void expect_shown(const char *shown, const struct value *value)
{
	auto_vec struct bytes payload = {};
	auto_vec struct bytes text = {};

	value_append(&payload, value);
	payload_format(&text, payload.items, payload.count, ", ");
	assert_string_equal(text_string(&text), shown);

	/* No part of a value passes for a whole one. */
	for (size_t size = 0; size < payload.count; size++)
		assert_int_equal(payload_format(&text, payload.items, size, ", "), 0);
}

TEST(numbers_follow_their_type_and_size)
{
	expect("100000", VALUE_GUESSED, .bits = 100000);
	expect("0x186a1", VALUE_GUESSED, .bits = 100001);
	expect("-300", VALUE_GUESSED, .bits = 0xfffffed4);
	expect("0xfffffffffffe795f", VALUE_GUESSED, .bits = (uint64_t)-100001);
	expect("-200000", VALUE_SIGNED, .size = 4, .bits = (uint32_t)-200000);
	expect("-9223372036854775808", VALUE_SIGNED, .bits = 1ULL << 63);
	expect("255", VALUE_UNSIGNED, .size = 1, .bits = UINT64_MAX);
	expect("0", VALUE_HEX);
	expect("0644", VALUE_OCTAL, .bits = 0644);
	expect("vmrss=-8KB", VALUE_DIFFERENCE, .name = "vmrss", .bits = (uint64_t)-8,
	       .label = "KB");
	expect("+0", VALUE_DIFFERENCE);
	expect("true", VALUE_BOOL, .bits = 1);
}

TEST(floats_of_every_width)
{
	expect("1.500000", VALUE_FLOAT, .data = &(float){ 1.5F }, .data_size = 4);
	expect("-0.250000", VALUE_FLOAT, .data = &(double){ -0.25 }, .data_size = 8);
	expect("5.000000", VALUE_FLOAT, .data = "\0\0\0\0\0\0\0\xa0\x01\x40", .data_size = 10);
	expect("-inf", VALUE_FLOAT, .data = "\0\0\0\0\0\0\0\x80\xff\xff", .data_size = 10);
	expect("-2.500000", VALUE_FLOAT, .data = "\0\0\0\0\0\0\0\0\0\0\0\0\0\x40\0\xc0",
	       .data_size = 16);
	expect("?", VALUE_FLOAT, .data = "abc", .data_size = 3);
}

TEST(text_is_escaped_and_a_cut_is_marked)
{
	expect("\"a\\x1b\\n...\"", VALUE_STRING, .data = "a\033\n", .data_size = 3, .is_cut = true);
	expect("\"\"s", VALUE_STD_STRING);
	expect("'\\0'", VALUE_CHAR);
	expect("&a\\tb", VALUE_POINTER, .bits = 16, .label = "a\tb");
	expect("<0x10>", VALUE_UNREADABLE, .bits = 16);
	expect("", VALUE_SIGNED, .is_hidden = true);
}

TEST(structs_show_their_members)
{
	auto_vec struct bytes members = {};

	value_append(&members, &(struct value){ .type = VALUE_SIGNED, .name = "x", .bits = 1 });
	expect("P{x=1}", VALUE_STRUCT, .type_name = "P", .data = members.items,
	       .data_size = members.count);
	expect("&P{x=1, ...}", VALUE_STRUCT, .type_name = "P", .data = members.items,
	       .data_size = members.count, .bits = 16, .is_cut = true);
	expect("P{...}", VALUE_RAW_STRUCT, .type_name = "P", .data = "ab", .data_size = 2);
	expect("P{}", VALUE_RAW_STRUCT, .type_name = "P");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_follow_their_type_and_size),
		cmocka_unit_test(floats_of_every_width),
		cmocka_unit_test(text_is_escaped_and_a_cut_is_marked),
		cmocka_unit_test(structs_show_their_members),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
