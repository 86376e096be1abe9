/* Each rule of doc/filters.md, on one small trace. */
#include "tests/unit/support/sketch.h"
#include "trace/counts.h"

#include "tests/unit/support/test.h"

#define TREE "main( a( b( c( ) ) ) d( b( ) ) )"

#define expect_at(stage, trace, options, expected)                                                 \
	do {                                                                                       \
		auto_free char *left = sketch_filter(trace, options, stage, false);                \
		assert_string_equal(left, expected);                                               \
	} while (0)

#define expect(trace, options, expected) expect_at(FILTER_ANALYSIS, trace, options, expected)

TEST(filter_and_notrace_select_subtrees)
{
	expect(TREE, "", TREE);
	expect(TREE, "-F b", "b( c( ) ) b( )");
	expect(TREE, "-N b", "main( a( ) d( ) )");
	expect(TREE, "-N a -F b", "b( )");
	expect(TREE, "-F a;d -N c", "a( b( ) ) d( b( ) )");
	expect(TREE, "-F b@other", "");
}

TEST(the_later_of_filter_and_notrace_wins)
{
	expect(TREE, "-F main -N b -F b", TREE);
	expect(TREE, "-F main -F b -N b", "main( a( ) d( ) )");
}

TEST(each_filter_match_restarts_the_depth)
{
	expect(TREE, "-D 2", "main( a( ) d( ) )");
	expect(TREE, "-D 1 -F main -F b", "main( b( ) b( ) )");
	expect(TREE, "-D 2 -T b@depth=2", TREE);
	expect(TREE, "-F a@depth=2", "a( b( ) )");
}

TEST(hidden_functions_use_no_depth)
{
	expect(TREE, "-H a -D 2", "main( b( ) d( ) )");
	expect(TREE, "-L a.c@hide -D 2", "main( b( ) d( ) )");
	expect(TREE, "-L src/a.c -L c.c", "a( c( ) )");
	expect(TREE, "-L src -L b.c@hide", "main( a( c( ) ) d( ) )");
	expect(TREE, "-L sr", "");
}

TEST(caller_filter_cuts_paths_at_its_function)
{
	expect(TREE, "-C b", "main( a( b( ) ) d( b( ) ) )");
	expect(TREE, "-C c -D 2", "main( a( ) )");
	expect("main( a( b( +9 ) ) d( b( +10 ) ) )", "-C b -t 10", "main( d( b( ) ) )");
}

TEST(time_filter_keeps_the_callers_of_what_is_kept)
{
	const char *trace = "main( a=1( b=2( +5 ) ) d=3( +10 ) )";

	expect(trace, "-t 10", "main( d=3( ) )");
	expect(trace, "-t 1us -T b@trace", "main( a=1( b=2( ) ) )");
	expect(trace, "-t 1us -T a@time=5", "main( a=1( b=2( ) ) )");
	expect(trace, "-T a@time=6", "main( d=3( ) )");
}

TEST(open_calls_count_as_long_but_must_lead_somewhere)
{
	expect("main( a( ) b( c(", "-t 1s", "main( b( c(");
	expect("main( a( ) b( c(", "-C b", "main( b(");
	expect("main( a( ) b( c(", "-C a", "main( a( )");
}

TEST(small_functions_and_library_calls_are_as_if_untraced)
{
	expect("main( a( big( ) ) )", "-Z 20 -D 2", "main( big( ) )");
	expect("main( a( b( ) ) b( ) )", "-Z 20 -T a@size=10", "main( a( b( ) ) )");
	expect("main( libsort( less( ) ) )", "--no-libcall -D 2", "main( less( ) )");
}

TEST(conditions_compare_an_argument)
{
	const char *trace = "f=-1( ) f=0( ) f=8( ) f=264( )";

	expect(trace, "-F f@if:arg1==8", "f=8( )");
	expect(trace, "-F f@if:arg1!=0", "f=-1( ) f=8( ) f=264( )");
	expect(trace, "-F f@if:arg1<0", "f=-1( )");
	expect(trace, "-F f@if:arg1<=0", "f=-1( ) f=0( )");
	expect(trace, "-F f@if:arg1>=-1", trace);
	expect(trace, "-F f@if:arg1/u>8", "f=-1( ) f=264( )");
	expect(trace, "-F f@if:arg1/i8==8", "f=8( ) f=264( )");
	expect(trace, "-T f@filter,if:arg1&0x100", "f=-1( ) f=264( )");
	expect(trace, "-F f@if:arg2==99", trace);
}

TEST(a_false_condition_leaves_the_call_and_its_other_actions)
{
	expect("f=1( a( ) ) f=2( a( ) )", "-N f@if:arg1==1", "f=2( a( ) )");
	expect("f=1( a( ) ) f=2( a( ) )", "-N f@if:arg1==1,depth=1", "f=2( )");
}

TEST(triggers_switch_tracing_and_keep_the_nesting)
{
	expect(TREE, "--trace=off -T c@trace_on -T d@trace_off", "main~( a~( b~( c( ) ) ) ~)");
	expect(TREE, "-T b@trace_off -T d@trace_on", "main( a( ~) d( ~) ~)");
	expect(TREE, "--trace=off -N a -T c@trace_on", "");
	expect("main( a( ) b( +9 ) )", "--trace=off -T a@trace_on -t 5", "main~( b( ) )");
}

TEST(stages_take_their_own_actions)
{
	expect_at(FILTER_RECORDING, TREE, "-T b@finish -H a", "main( a( b(");
	expect_at(FILTER_ANALYSIS, TREE, "-T b@finish -H a", "main( b( c( ) ) d( b( ) ) )");
	expect_at(FILTER_REVIEW, TREE, "-F d -D 1 -t 1s -H a", "main( b( c( ) ) d( b( ) ) )");
}

TEST(clear_undoes_an_option)
{
	expect(TREE, "-F b -F b@clear", TREE);
	expect(TREE, "-F a@depth=1 -T a@clear=depth", "a( b( c( ) ) )");
}

TEST(a_call_site_goes_with_its_own_call)
{
	const char *trace = "main( !callsite a( ) b( +9 ) !callsite c( +9 ) )";

	expect(trace, "-t 5", "main( b( ) !callsite c( ) )");
	expect(trace, "-N a", "main( b( ) !callsite c( ) )");
	expect(trace, "-Z 20", "main( )");
}

TEST(events_go_with_their_call_unless_they_are_not_its_own)
{
	expect("main( a( !watch:cpu !external-data ?2 ) +9 )", "-t 5", "main( !external-data ?2 )");
	expect("main( a( !watch:cpu ?2 ) )", "-N a", "main( ?2 )");
	expect("main( !read:page-fault )", "-D 1", "main( )");
	expect("main( !read:page-fault )", "-D 1 -T main@read=page-fault",
	       "main( !read:page-fault )");
}

TEST(a_context_switch_is_filtered_like_a_call)
{
	const char *trace = "a( !linux:sched-out +4 !linux:sched-in !linux:sched-out +5 "
			    "!linux:sched-in )";

	expect(trace, "-t 5", "a( !linux:sched-out !linux:sched-in )");
	expect(trace, "-D 1", "a( )");
	expect(trace, "-C a", "a( )");
	expect(trace, "-L src", "a( )");
}

TEST(a_childs_inherited_frames_are_filtered_too)
{
	expect("main~( libfork~( ) work( ) )", "-F work", "work( )");
}

TEST(events_that_wait_too_long_are_counted_as_lost)
{
	auto_vec struct bytes trace = {};

	text_add(&trace, "main(");
	for (int i = 0; i < 20000; i++)
		text_add(&trace, " !e");
	text_add(&trace, " a( ) )");

	auto_free char *left = sketch_filter(text_string(&trace), "-C a", FILTER_ANALYSIS, false);

	assert_string_equal(left + strlen("main(") + 16384 * strlen(" !e"), " ?3616 a( ) )");
}

#define COUNTS "!" EVENT_NAME_COUNTS

TEST(counts_pass_every_filter_and_keep_no_call)
{
	const char *trace = "main( a( b( " COUNTS " ) ) d( +9 ) )";

	expect(trace, "-F d", COUNTS " d( )");
	expect(trace, "-N a", "main( " COUNTS " d( ) )");
	expect(trace, "-D 1", "main( " COUNTS " )");
	expect(trace, "-t 5", "main( " COUNTS " d( ) )");
	expect(trace, "-C d", "main( " COUNTS " d( ) )");
	expect(trace, "-t 1s", COUNTS);
}

TEST(counts_are_dropped_while_tracing_is_off_and_open_no_frame)
{
	const char *options = "--trace=off -T on@trace_on,hide -T off@trace_off";

	expect("a( " COUNTS " +1 on( ) +1 " COUNTS " +1 off( ) +1 " COUNTS " )", options, COUNTS);
	expect("a( +1 on( ) +1 " COUNTS " +1 b( ) )", options, COUNTS " a~( b( ) )");
}

TEST(counts_do_not_part_a_pair_of_records)
{
	expect("a( !linux:sched-out +4 " COUNTS " !linux:sched-in +9 )", "-t 5", "a( " COUNTS " )");
	expect("a( !linux:sched-out +4 " COUNTS " +4 !linux:sched-in )", "-t 5",
	       "a( !linux:sched-out " COUNTS " !linux:sched-in )");
	expect("!callsite " COUNTS " a( ) !callsite " COUNTS " b( +9 )", "-t 5",
	       COUNTS " " COUNTS " !callsite b( )");
}

struct passed {
	uint64_t calls, time;
	size_t counts_events, others;
};

static void note_passed(void *context, const struct record *record)
{
	struct passed *passed = context;
	struct cursor counts = counts_of(cursor_over(record->payload, record->payload_size));

	assert_int_not_equal(record->kind, RECORD_LOST);
	assert_true(record->time >= passed->time);
	passed->time = record->time;
	*(record->payload_size ? &passed->counts_events : &passed->others) += 1;
	for (struct function_count count; counts_next(&counts, &count);)
		passed->calls += count.calls;
}

TEST(counts_that_wait_too_long_are_added_up_and_crowd_out_no_event)
{
	auto_cleanup(sketch_free) struct sketch sketch = {};
	auto_vec struct bytes trace = {}, counts = {}, payload = {};
	struct passed passed = {};

	text_add(&trace, "main(");
	for (int i = 0; i < 16000; i++)
		text_add(&trace, " +1 b( " COUNTS " ) !e");
	text_add(&trace, " +1 a( ) )");
	sketch_parse(&sketch, text_string(&trace));
	counts_add(&counts, (struct function_count){ 1, 3 });
	counts_make_payload(&counts, &payload);

	struct filter_rules *rules = sketch_rules(&sketch, "-C a", FILTER_RECORDING);
	struct filter_switches *switches = filter_switches_new(rules);
	struct filter *filter = filter_new(rules, switches, note_passed, &passed);

	vec_for_each(record, &sketch.records) {
		if (filter_is_counts(filter_rules_table(rules), record)) {
			record->payload = payload.items;
			record->payload_size = (uint32_t)payload.count;
		}
		filter_take(filter, record, 1);
	}
	assert_int_equal(passed.calls, 3 * 16000);
	assert_int_equal(passed.counts_events, 4096 + 1);
	assert_int_equal(passed.others, 16000 + 4);
	filter_free(filter);
	filter_switches_free(switches);
	filter_rules_free(rules);
}

TEST(a_thread_that_is_fed_late_sees_the_switches_of_its_time)
{
	auto_cleanup(sketch_free) struct sketch sketch = {};
	struct sketch_printer printer = { .sketch = &sketch };

	sketch_parse(&sketch, "a( ) +10 b( ) +10 c( ) +10 d( ) +10 e( )");

	struct filter_rules *rules = sketch_rules(&sketch, "--trace=off", FILTER_RECORDING);
	struct filter_switches *switches = filter_switches_new(rules);
	struct filter *filter = filter_new(rules, switches, sketch_print, &printer);

	filter_switch(switches, true, 25);
	filter_switch(switches, true, 5);
	filter_switch(switches, false, 15);
	filter_finish(switches, 35);
	filter_take(filter, sketch.records.items, sketch.records.count);
	assert_string_equal(text_string(&printer.text), "b( ) d( )");
	vec_free(&printer.text);
	filter_free(filter);
	filter_switches_free(switches);
	filter_rules_free(rules);
}

TEST(what_matches_nothing_is_reported_and_dropped_in_analysis)
{
	auto_cleanup(sketch_free) struct sketch sketch = {};

	sketch_parse(&sketch, TREE);

	struct filter_rules *rules =
		sketch_rules(&sketch, "-F mian -N a@tracee -L x.h", FILTER_ANALYSIS);
	auto_free char *report = filter_rules_take_unmatched(rules);

	assert_non_null(
		strstr(report, "-F mian matches no function and is ignored; did you mean main?"));
	assert_non_null(strstr(
		report, "-N a@tracee matches no function and is ignored; did you mean trace"));
	assert_non_null(strstr(report, "-L x.h matches no source file"));
	assert_true(filter_rules_keep_all(rules));
	filter_rules_free(rules);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(filter_and_notrace_select_subtrees),
		cmocka_unit_test(the_later_of_filter_and_notrace_wins),
		cmocka_unit_test(each_filter_match_restarts_the_depth),
		cmocka_unit_test(hidden_functions_use_no_depth),
		cmocka_unit_test(caller_filter_cuts_paths_at_its_function),
		cmocka_unit_test(time_filter_keeps_the_callers_of_what_is_kept),
		cmocka_unit_test(open_calls_count_as_long_but_must_lead_somewhere),
		cmocka_unit_test(small_functions_and_library_calls_are_as_if_untraced),
		cmocka_unit_test(conditions_compare_an_argument),
		cmocka_unit_test(a_false_condition_leaves_the_call_and_its_other_actions),
		cmocka_unit_test(triggers_switch_tracing_and_keep_the_nesting),
		cmocka_unit_test(stages_take_their_own_actions),
		cmocka_unit_test(clear_undoes_an_option),
		cmocka_unit_test(a_call_site_goes_with_its_own_call),
		cmocka_unit_test(events_go_with_their_call_unless_they_are_not_its_own),
		cmocka_unit_test(a_context_switch_is_filtered_like_a_call),
		cmocka_unit_test(a_childs_inherited_frames_are_filtered_too),
		cmocka_unit_test(events_that_wait_too_long_are_counted_as_lost),
		cmocka_unit_test(counts_pass_every_filter_and_keep_no_call),
		cmocka_unit_test(counts_are_dropped_while_tracing_is_off_and_open_no_frame),
		cmocka_unit_test(counts_do_not_part_a_pair_of_records),
		cmocka_unit_test(counts_that_wait_too_long_are_added_up_and_crowd_out_no_event),
		cmocka_unit_test(a_thread_that_is_fed_late_sees_the_switches_of_its_time),
		cmocka_unit_test(what_matches_nothing_is_reported_and_dropped_in_analysis),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
