/* A cursor reads what utils/bytes.h wrote, and nothing past its end. */
#include "utils/bytes.h"
#include "utils/cursor.h"

#include "tests/unit/support/test.h"

#define OVER(text) cursor_over(text, sizeof(text) - 1)

TEST(numbers_are_little_endian_and_keep_their_sign)
{
	struct cursor bytes = OVER("\x01\x02\xfe\xff\xe5\x8e\x26\xc0\xbb\x78");

	assert_int_equal(cursor_uint(&bytes, 2), 0x201);
	assert_int_equal(cursor_int(&bytes, 2), -2);
	assert_int_equal(cursor_varint(&bytes), 624485);
	assert_int_equal(cursor_signed_varint(&bytes), -123456);
	assert_false(bytes.failed);
}

TEST(varints_of_every_length_come_back)
{
	for (unsigned shift = 0; shift < 64; shift++) {
		auto_vec struct bytes written = {};

		bytes_add_varint(&written, UINT64_MAX >> shift);
		assert_int_equal(written.count, (64 - shift + 6) / 7);
		bytes_add_varint(&written, 0x9e3779b97f4a7c15 >> shift);

		struct cursor bytes = cursor_over(written.items, written.count);

		assert_int_equal(cursor_varint(&bytes), UINT64_MAX >> shift);
		assert_int_equal(cursor_varint(&bytes), 0x9e3779b97f4a7c15 >> shift);
		assert_int_equal(cursor_left(&bytes), 0);
	}
}

TEST(a_read_past_the_end_fails_for_good)
{
	struct cursor number = OVER("\x01\x02\x03"), text = OVER("abc"), blob = OVER("\x05zz");
	struct cursor endless = OVER("\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01");

	assert_int_equal(cursor_uint(&number, 4), 0);
	assert_int_equal(cursor_uint(&number, 1), 0);
	assert_string_equal(cursor_string(&text), "");
	assert_true(cursor_blob(&blob).failed);
	assert_int_equal(cursor_varint(&endless), 0);
	assert_true(number.failed && text.failed && blob.failed && endless.failed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_little_endian_and_keep_their_sign),
		cmocka_unit_test(varints_of_every_length_come_back),
		cmocka_unit_test(a_read_past_the_end_fails_for_good),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
