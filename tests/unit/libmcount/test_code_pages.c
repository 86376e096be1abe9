/* Room for stubs, in an address space that is full but for one gap. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libmcount/code_pages.h"

#include "tests/unit/support/test.h"

#define CROWD_SIZE (6ULL << 30)
#define MODULE_SIZE (1 << 20)
#define FARTHEST_GAP (100 << 20)

/* The kernel offers the gap at its top first, which is out of reach. */
static char *crowd;

static struct code_span module_in_crowd(void)
{
	uint64_t start = (uint64_t)crowd + CROWD_SIZE / 2;

	return (struct code_span){ start, start + MODULE_SIZE };
}

static int reserve_crowd(void **state __attribute__((unused)))
{
	crowd = mmap(NULL, CROWD_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
		     0);
	return crowd == MAP_FAILED || munmap(crowd + CROWD_SIZE - MODULE_SIZE, MODULE_SIZE);
}

TEST(a_gap_that_just_fits_is_found_on_either_side)
{
	const struct code_span module = module_in_crowd();
	const size_t page = (size_t)getpagesize();

	srandom(1);
	for (int round = 0; round < 20; round++) {
		size_t size = (1 + (size_t)random() % 8) * page;
		uint64_t distance = align_down((uint64_t)random() % FARTHEST_GAP, page);
		uint64_t gap = round % 2 ? module.end + distance : module.start - distance - size;

		assert_int_equal(munmap((void *)gap, size), 0);
		assert_int_equal((uint64_t)code_pages_near(module, module, size), gap);
	}
}

TEST(a_gap_that_is_too_small_is_not_taken)
{
	const struct code_span module = module_in_crowd();
	const size_t page = (size_t)getpagesize();

	assert_int_equal(munmap((void *)module.end, page), 0);
	assert_null(code_pages_near(module, module, 2 * page));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_gap_that_just_fits_is_found_on_either_side),
		cmocka_unit_test(a_gap_that_is_too_small_is_not_taken),
	};

	return cmocka_run_group_tests(tests, reserve_crowd, NULL);
}
