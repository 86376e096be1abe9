/* The partial trees that the flame graph shows while the whole one is being merged. */
#include "analysis/call_tree.h"
#include "tests/unit/support/made_recording.h"

#include "tests/unit/support/test.h"

struct offers {
	size_t count;
	uint64_t first_total, last_total;
};

static bool always(void *context)
{
	(void)context;
	return true;
}

static void check_partial(void *context, struct call_tree tree)
{
	struct offers *offers = context;

	vec_for_each(node, &tree) {
		uint64_t below = 0;

		for (uint32_t id = node->first_child; id != NO_NODE;
		     id = tree.items[id].next_sibling)
			below += tree.items[id].total;
		assert_true(below <= node->total);
	}
	offers->first_total = offers->first_total ?: tree.items[0].total;
	offers->last_total = tree.items[0].total;
	offers->count++;
	vec_free(&tree);
}

TEST(partial_trees_grow_and_leave_the_whole_one_as_it_is)
{
	auto_close int fd = made_recording_write(1, 2000, 100);
	auto_recording struct recording *recording = NULL;
	auto_vec struct call_tree plain = {};
	auto_vec struct call_tree watched = {};
	struct offers offers = {};

	assert_null(made_recording_open(fd, &recording));
	call_tree_collect(recording, &(struct walk_options){}, &(struct call_tree_options){},
			  &plain);
	call_tree_collect(recording, &(struct walk_options){},
			  &(struct call_tree_options){ .wants_partial = always,
						       .take_partial = check_partial,
						       .context = &offers },
			  &watched);
	assert_true(offers.count > 10);
	assert_true(offers.first_total < offers.last_total);
	assert_int_equal(watched.count, plain.count);
	for (size_t id = 0; id < plain.count; id++)
		assert_int_equal(watched.items[id].total, plain.items[id].total);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(partial_trees_grow_and_leave_the_whole_one_as_it_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
