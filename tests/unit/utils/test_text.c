/* Text is escaped the same wherever a byte stands in it. */
#include "utils/text.h"

#include "tests/unit/support/test.h"

#define LENGTH 27

static void expect_escaped_at(size_t position, uint8_t byte, char filler)
{
	auto_vec struct bytes expected = {};
	auto_vec struct bytes text = {};
	uint8_t bytes[LENGTH];

	text_repeat(&expected, filler, position);
	text_add_escaped_bytes(&expected, &byte, 1);
	text_repeat(&expected, filler, LENGTH - position - 1);
	assert_int_equal(expected.count == LENGTH, byte >= ' ' && byte <= '~');

	memset(bytes, filler, LENGTH);
	bytes[position] = byte;
	text_add_escaped_bytes(&text, bytes, LENGTH);
	assert_string_equal(text_string(&text), text_string(&expected));
}

TEST(every_byte_at_every_position)
{
	for (const char *filler = " a~"; *filler; filler++)
		for (size_t position = 0; position < LENGTH; position++)
			for (unsigned byte = 0; byte <= UINT8_MAX; byte++)
				expect_escaped_at(position, (uint8_t)byte, *filler);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_byte_at_every_position) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
