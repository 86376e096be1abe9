/* The radix sort agrees with qsort, and keeps the order of equal keys. */
#include "utils/sort.h"
#include "utils/vec.h"

#include "tests/unit/support/test.h"

struct numbered {
	uint64_t key, position;
};

static int compare_numbered(const void *left, const void *right)
{
	const struct numbered *a = left, *b = right;

	return COMPARE(a->key, b->key) ?: COMPARE(a->position, b->position);
}

TEST(random_keys_sort_stably_whichever_bits_vary)
{
	static const uint64_t masks[] = { 0, 7, 0xffff, 0xff00000000000001, UINT64_MAX };
	struct numbered items[500], expected[500];

	srandom(1);
	for (size_t round = 0; round < 100; round++) {
		size_t count = round * 5;

		for (size_t i = 0; i < count; i++) {
			uint64_t key = (uint64_t)random() << 33 ^ (uint64_t)random();

			expected[i] = items[i] = (struct numbered){ key & masks[round % 5], i };
		}
		sort_by_leading_key(items, count, sizeof(*items));
		qsort(expected, count, sizeof(*items), compare_numbered);
		assert_memory_equal(items, expected, count * sizeof(*items));
	}
}

TEST(counting_takes_in_equal_keys)
{
	const uint64_t keys[] = { 2, 4, 4, 9 };

	assert_int_equal(sort_count_up_to(keys, 4, sizeof(*keys), 1), 0);
	assert_int_equal(sort_count_up_to(keys, 4, sizeof(*keys), 4), 3);
	assert_int_equal(sort_count_up_to(keys, 4, sizeof(*keys), UINT64_MAX), 4);
	assert_int_equal(sort_count_up_to(NULL, 0, sizeof(*keys), 4), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_keys_sort_stably_whichever_bits_vary),
		cmocka_unit_test(counting_takes_in_equal_keys),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
