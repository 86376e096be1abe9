/* A queue puts the kernel's word in order, and keeps the recording's rules where some is lost. */
#include "recorder/kernel/kernel_queue.h"
#include "utils/text.h"

#include "tests/unit/support/test.h"

/* An event is its id, a call "id{", its return "}", an estimated one "~"; then the time. */
static void print(void *text, const struct record *record)
{
	if (record->kind == RECORD_EXIT)
		text_add(text, record->cause == FRAME_NORMAL ? "}" : "~");
	else
		text_printf(text, "%c%s", record->id, record->kind == RECORD_ENTRY ? "{" : "");
	text_printf(text, "%d ", (int)record->time);
}

/* The program makes a call at time 100, once all that is due has been delivered. */
static void expect(bool has_seen_call, const struct kernel_item *items, const char *expected)
{
	struct kernel_queue queue = { .has_seen_call = has_seen_call };
	auto_vec struct bytes text = {};
	uint64_t time = 0;

	for (; items->time; items++)
		kernel_queue_add(&queue, *items, NULL);
	while (kernel_queue_due(&queue) != KERNEL_QUEUE_NOTHING_DUE)
		time = kernel_queue_deliver(&queue, time, print, &text);
	kernel_queue_close_calls(&queue, 100, print, &text);
	assert_string_equal(text_string(&text), expected);
	kernel_queue_free(&queue);
}

#define LETTERS(...) ((const struct kernel_item[]){ __VA_ARGS__, {} })
#define OUT(time)                                                                                  \
	{                                                                                          \
		time, KERNEL_ITEM_SWITCH_OUT, .id = 'o'                                            \
	}
#define IN(time)                                                                                   \
	{                                                                                          \
		time, KERNEL_ITEM_SWITCH_IN, .id = 'i'                                             \
	}
#define NEWS(time)                                                                                 \
	{                                                                                          \
		time, KERNEL_ITEM_NAME, .id = 'n'                                                  \
	}
#define SAMPLE(time)                                                                               \
	{                                                                                          \
		time, KERNEL_ITEM_EVENT, .id = 's'                                                 \
	}
#define CALL(time, function, level)                                                                \
	{                                                                                          \
		time, KERNEL_ITEM_CALL, function, .depth = (level)                                 \
	}
#define RETURN(time, function, level)                                                              \
	{                                                                                          \
		time, KERNEL_ITEM_RETURN, function, .depth = (level)                               \
	}

TEST(kernel_items_from_several_buffers_come_out_in_time_order)
{
	expect(true, LETTERS(SAMPLE(2), OUT(3), IN(4), CALL(1, 'f', 0), RETURN(5, 'f', 0)),
	       "f{1 s2 o3 i4 }5 ");
}

TEST(nothing_comes_between_a_switch_out_and_its_switch_in)
{
	expect(true, LETTERS(OUT(1), NEWS(2), CALL(3, 'f', 0), IN(4), RETURN(5, 'f', 0)),
	       "o1 i4 n4 ");
	expect(true, LETTERS(SAMPLE(1), OUT(2), NEWS(3)), "s1 ");
	expect(true, LETTERS(OUT(1), SAMPLE(2), OUT(3), IN(4)), "o1 s2 o3 i4 ");
}

TEST(a_call_whose_return_is_lost_is_closed_as_estimated)
{
	expect(true, LETTERS(CALL(1, 'f', 0), CALL(2, 'g', 1), RETURN(3, 'f', 0), CALL(4, 'h', 0)),
	       "f{1 g{2 ~3 }3 h{4 ~100 ");
}

TEST(a_dispatcher_gives_its_level_to_its_callees)
{
	const struct kernel_item dispatcher = { 1, KERNEL_ITEM_CALL, 'd', .is_dispatcher = true };
	const struct kernel_item deep = { 2, KERNEL_ITEM_CALL, 'g', 1, .needs_dispatcher = true };

	expect(true, LETTERS(dispatcher, deep, RETURN(3, 'g', 1), RETURN(4, 'd', 0)), "g{2 }3 ");
	expect(true, LETTERS(CALL(1, 'f', 0), deep, RETURN(3, 'g', 1), RETURN(4, 'f', 0)),
	       "f{1 }4 ");
}

TEST(the_end_of_a_thread_closes_its_calls)
{
	expect(true, LETTERS(CALL(1, 'f', 0), { 2, KERNEL_ITEM_END, .id = 'e' }), "f{1 ~2 e2 ");
}

TEST(before_the_first_call_only_samples_and_the_cpu_count)
{
	expect(false, LETTERS(NEWS(1), CALL(2, 'f', 0), SAMPLE(3), OUT(4), IN(5)), "s3 i100 ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kernel_items_from_several_buffers_come_out_in_time_order),
		cmocka_unit_test(nothing_comes_between_a_switch_out_and_its_switch_in),
		cmocka_unit_test(a_call_whose_return_is_lost_is_closed_as_estimated),
		cmocka_unit_test(a_dispatcher_gives_its_level_to_its_callees),
		cmocka_unit_test(the_end_of_a_thread_closes_its_calls),
		cmocka_unit_test(before_the_first_call_only_samples_and_the_cpu_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
