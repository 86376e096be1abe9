/* From stack pointers alone, the recorder finds which frames were left, suspended and resumed. */
#include "recorder/events/fast_path.h"
#include "recorder/sinks/store_sink.h"
#include "utils/text.h"

#include "tests/unit/support/test.h"

#define MAIN_STACK 0x7f0000100000
#define OTHER_STACK 0x550000100000
#define FRAME 64

/* Functions are the letters, and keep those ids in the recording. */
struct rig {
	struct pipeline pipeline;
	struct store_sink sink;
	struct module_file module;
	struct image image;
	struct resumable_frames resumable;
	struct thread_output output;
	struct nesting nesting;
	struct items specs;
	uint64_t time;
};

static void no_siblings(struct nesting *nesting, uint64_t time)
{
	(void)nesting, (void)time;
}

/* With values, the functions from this one on record an argument and their result. */
#define FIRST_WITH_VALUES 'n'

static struct rig *rig_with(const struct filter_options *filter, bool has_values)
{
	struct rig *rig = xcalloc(1, sizeof(*rig));
	struct pipeline *pipeline = &rig->pipeline;
	const struct capture_plan *plan = NULL;
	struct store_writer *store;
	struct filter_rules *rules;

	assert_null(store_writer_create_void(&store));
	assert_null(filter_rules_new(filter, FILTER_RECORDING, &rules));
	function_table_start(&pipeline->table, rules, DEMANGLE_NONE);
	catalog_writer_start(&pipeline->catalog, &pipeline->table);
	store_sink_start(&rig->sink, store, NULL);
	sinks_add(&pipeline->catalog.sinks, &rig->sink.sink);
	pipeline->switches = filter_switches_new(rules);
	pipeline->filters = !filter_rules_keep_all(rules);
	assert_null(items_parse("f@arg1/i64,retval/i64", filter->style, ACTION_ANY, &rig->specs));
	assert_null(arguments_new(&(struct capture_config){}, filter->style, &rig->specs, NULL,
				  &pipeline->arguments));
	if (has_values)
		plan = arguments_plan(
			pipeline->arguments,
			&(struct traced_function){ .symbol = "f", "f", NULL, "prog" });
	rig->module.path = "prog";
	for (uint32_t id = 1; id <= 'z'; id++) {
		struct hooked_function function = { &rig->module, "f", .size = 1 };

		if (plan && id >= FIRST_WITH_VALUES) {
			function.capture = plan;
			function.numbers = capture_plan_numbers(plan);
		}
		function_table_add(&pipeline->table, &function);
		catalog_follow_table(&pipeline->catalog);
		pipeline->catalog.stored_ids.items[id] = id;
	}
	thread_output_open(&rig->output, pipeline, &rig->image,
			   &(struct task_identity){ .pid = 1 });
	rig->nesting = (struct nesting){ .output = &rig->output, &rig->resumable, no_siblings };
	nesting_start(&rig->nesting);
	return rig;
}

static struct rig *rig_new(void)
{
	return rig_with(&(struct filter_options){}, false);
}

static void rig_free(struct rig *rig)
{
	nesting_end(&rig->nesting, rig->time, false);
	thread_output_close(&rig->output, rig->time, rig->time);
	assert_null(store_writer_close(rig->sink.store));
	store_sink_free(&rig->sink);
	arguments_free(rig->pipeline.arguments);
	items_free(&rig->specs);
	filter_switches_free(rig->pipeline.switches);
	filter_rules_free(rig->pipeline.table.rules);
	catalog_writer_free(&rig->pipeline.catalog);
	function_table_free(&rig->pipeline.table);
	resumable_frames_free(&rig->resumable);
	free(rig);
}

static const struct task_writer *writer_of(const struct rig *rig)
{
	return &rig->sink.tasks.items[0]->writer;
}

static void event(struct rig *rig, enum event_kind kind, uint32_t id, uint64_t sp)
{
	nesting_event(&rig->nesting, event_word(kind, id), sp, ++rig->time, NULL);
}

/* "f(" is a call and ")" its return; other causes have their initial, as in "R:f(" and "U)". */
static void expect(struct rig *rig, const char *expected)
{
	const struct task_writer *writer = writer_of(rig);
	struct cursor operands = cursor_over(writer->operands.items, writer->operands.count);
	auto_vec struct bytes text = {};

	for (size_t i = 0; i < writer->token_count; i++) {
		uint16_t token = writer->tokens[i];
		int id = token == STORE_TOKEN_ENTRY ? (int)cursor_varint(&operands) : 0;

		text_add(&text, i ? " " : "");
		if (token == STORE_TOKEN_ENTRY || token == STORE_TOKEN_EXIT)
			text_add_char(&text, "NRIUSEA"[cursor_varint(&operands)]);
		if (token >= STORE_TOKEN_FIRST_CALL)
			text_printf(&text, "%c(", token - STORE_TOKEN_FIRST_CALL);
		else
			text_printf(&text, id ? ":%c(" : ")", id);
	}
	assert_string_equal(text_string(&text), expected);
	rig_free(rig);
}

static struct rig *rig_in(const char *callers)
{
	struct rig *rig = rig_new();

	for (size_t i = 0; callers[i]; i++)
		event(rig, EVENT_CALL, (uint32_t)callers[i], MAIN_STACK - i * FRAME);
	return rig;
}

TEST(a_call_at_a_frames_place_unwinds_it)
{
	struct rig *rig = rig_in("abc");

	event(rig, EVENT_CALL, 'd', MAIN_STACK - FRAME);
	expect(rig, "a( b( c( U) U) d(");
}

TEST(one_return_closes_a_chain_of_tail_calls)
{
	struct rig *rig = rig_in("ab");

	event(rig, EVENT_TAIL_CALL, 'c' | EVENT_NO_SLOT, MAIN_STACK - FRAME);
	event(rig, EVENT_TAIL_CALL, 'd' | EVENT_NO_SLOT, MAIN_STACK - FRAME);
	event(rig, EVENT_RETURN, 'b', MAIN_STACK - FRAME);
	expect(rig, "a( b( c( d( ) ) )");
}

TEST(a_call_without_a_slot_ends_by_estimate)
{
	struct rig *rig = rig_in("a");

	event(rig, EVENT_CALL, 'b' | EVENT_NO_SLOT, MAIN_STACK - FRAME);
	event(rig, EVENT_CALL, 'c' | EVENT_NO_SLOT | EVENT_CALLS_NOTHING, MAIN_STACK - 2 * FRAME);
	event(rig, EVENT_CALL, 'd', MAIN_STACK - 3 * FRAME);
	event(rig, EVENT_RETURN, 'd', MAIN_STACK - 3 * FRAME);
	event(rig, EVENT_RETURN, 'a', MAIN_STACK);
	expect(rig, "a( b( c( E) d( ) E) )");
}

TEST(a_return_without_its_call_is_no_call)
{
	struct rig *rig = rig_new();

	event(rig, EVENT_RETURN, 'b', MAIN_STACK - FRAME);
	event(rig, EVENT_RETURN, 0, MAIN_STACK);
	expect(rig, "I:b( )");
}

TEST(a_handler_on_a_higher_stack_leaves_the_frames_open)
{
	struct rig *rig = rig_in("ab");

	event(rig, EVENT_HANDLER_CALL, 'h', MAIN_STACK + 4096);
	event(rig, EVENT_RETURN, 'h', MAIN_STACK + 4096);
	event(rig, EVENT_CALL, 'c', MAIN_STACK - 2 * FRAME);
	expect(rig, "a( b( h( ) c(");
}

TEST(a_coroutine_is_suspended_and_resumed_under_another_caller)
{
	struct rig *rig = rig_in("as");

	event(rig, EVENT_FIRST_CALL, 'c', OTHER_STACK);
	event(rig, EVENT_CALL, 's', OTHER_STACK - FRAME);
	event(rig, EVENT_RETURN, 's', MAIN_STACK - FRAME);
	event(rig, EVENT_CALL, 't', MAIN_STACK - FRAME);
	event(rig, EVENT_RETURN, 's', OTHER_STACK - FRAME);
	expect(rig, "a( s( c( s( S) S) ) t( R:c( R:s( )");
}

TEST(a_frame_that_was_wrongly_given_up_is_put_back_by_its_return)
{
	struct rig *rig = rig_in("abc");

	event(rig, EVENT_CALL, 'x', MAIN_STACK - FRAME / 2);
	event(rig, EVENT_RETURN, 'x', MAIN_STACK - FRAME / 2);
	event(rig, EVENT_RETURN, 'c', MAIN_STACK - 2 * FRAME);
	expect(rig, "a( b( c( U) U) x( ) R:b( R:c( )");
}

TEST(abandoned_coroutines_take_bounded_memory)
{
	struct rig *rig = rig_in("a");

	for (uint64_t i = 0; i < 200000; i++) {
		event(rig, EVENT_FIRST_CALL, 'c', OTHER_STACK + (i << 16));
		nesting_jump(&rig->nesting, MAIN_STACK - FRAME, rig->time);
	}
	assert_in_range(rig->resumable.suspended_count, 10000, 100000);
	assert_int_equal(rig->nesting.open.frames.count, 2);
	rig_free(rig);
}

#define STACKS 3
#define EVENTS 5000

/* A thread that calls, returns, tail-calls, jumps and switches stacks, all without a word. */
struct simulation {
	struct event events[EVENTS + 2];
	size_t count, calls; /* the count is of cells */
	bool has_values;
	VEC(struct open_frame) stacks[STACKS];
	uint64_t time;
	unsigned seed;
};

static void write_event(struct simulation *run, uint32_t word, uint64_t sp)
{
	run->time += (uint64_t)(rand_r(&run->seed) % 10 ? 7 : rand_r(&run->seed) % 1000);

	bool has_value = run->has_values && (word & EVENT_ID_MASK) >= FIRST_WITH_VALUES;
	const struct {
		uint32_t cells, size;
		int64_t value;
	} payload = { 2, sizeof(int64_t),
		      (int64_t)(rand_r(&run->seed) % 4000 - 2000) * (1LL << run->time % 40) };

	run->events[run->count++] = (struct event){ run->time | sp << 48, (uint32_t)(sp >> 16),
						    word | (has_value ? EVENT_HAS_PAYLOAD : 0) };
	if (has_value)
		memcpy(&run->events[run->count++], &payload, sizeof(payload));
	run->calls += event_kind_of(word) != EVENT_RETURN;
}

static void simulate(struct simulation *run)
{
	for (size_t current = 0; run->count < EVENTS;) {
		__typeof__(&run->stacks[0]) stack = &run->stacks[current];
		uint64_t sp = stack->count ? vec_last(stack).sp : MAIN_STACK - (current << 21);
		uint32_t id = 'a' + (uint32_t)rand_r(&run->seed) % 26;
		int choice = rand_r(&run->seed) % 100;

		if (choice < 2) {
			current = (size_t)rand_r(&run->seed) % STACKS;
		} else if (choice < 45 || !stack->count) {
			sp -= choice % 8 ? FRAME : 3 * CALL_REACH;
			vec_push(stack, { sp, event_word(EVENT_RETURN, id), 0, 0, 0 });
			write_event(run, event_word(EVENT_CALL, id), sp);
		} else if (choice < 47) {
			stack->count = (size_t)rand_r(&run->seed) % stack->count;
		} else if (choice < 60) {
			write_event(run, event_word(EVENT_TAIL_CALL, id) | EVENT_NO_SLOT, sp);
		} else {
			write_event(run, stack->items[--stack->count].return_word, sp);
		}
	}
	for (size_t i = 0; i < STACKS; i++)
		vec_free(&run->stacks[i]);
}

/* Returns how many cells the fast path took. `skims` counts the times that it could drop calls. */
static size_t take_events(struct rig *rig, const struct simulation *run, bool is_timed,
			  size_t *skims)
{
	const struct timebase timebase = { .rate = (int64_t)is_timed << 32,
					   .is_untimed = !is_timed };
	struct event_span span = { run->events, run->events + run->count, .until = UINT64_MAX };
	size_t slow = 0;

	while (span.next < span.end) {
		if (skims) {
			fast_path_run(&span, &rig->nesting, &timebase);
			*skims += rig->output.filter && filter_droppable_ns(rig->output.filter);
		}
		if (span.next == span.end)
			break;

		const struct event *event = span.next;
		const struct event_payload *data = (const void *)(event + 1);
		bool has_value = event->word & EVENT_HAS_PAYLOAD;

		span.last_time = timebase_ns(&timebase, event->time_and_sp);
		nesting_event(
			&rig->nesting, event->word, event_sp(event), span.last_time,
			has_value ? &(struct payload){ data->bytes, data->size, event_sp(event) }
				  : NULL);
		span.next += 1 + has_value;
		slow += 1 + has_value;
	}
	if (rig->output.filter)
		filter_flush(rig->output.filter);
	return run->count - slow;
}

static void expect_same_bytes(const struct bytes *a, const struct bytes *b)
{
	assert_int_equal(a->count, b->count);
	assert_memory_equal(a->items, b->items, a->count);
}

static void expect_same_output(const struct task_writer *a, const struct task_writer *b)
{
	assert_int_equal(a->stack.count, b->stack.count);
	assert_memory_equal(a->stack.items, b->stack.items,
			    a->stack.count * sizeof(*a->stack.items));
	assert_memory_equal(&a->index, &b->index, sizeof(a->index));
	assert_int_equal(a->token_count, b->token_count);
	assert_memory_equal(a->tokens, b->tokens, a->token_count * sizeof(*a->tokens));
	assert_memory_equal(a->times, b->times, a->index.records);
	expect_same_bytes(&a->long_times, &b->long_times);
	expect_same_bytes(&a->operands, &b->operands);
}

/* Each of these is one of the fast path's outputs, and is run with values and without. */
static const struct {
	bool is_timed, skims;
	struct filter_options filter;
} output_kinds[] = {
	{ .is_timed = true },
	{ .is_timed = false },
	{ .is_timed = true, .filter.depth = 1000 },
	{ .is_timed = true, .skims = true, .filter.time_ns = 100 },
	{ .is_timed = true, .skims = true, .filter.depth = 4 },
};

static void compare_with_slow_path(size_t output_kind, bool has_values, unsigned seed)
{
	const struct filter_options *filter = &output_kinds[output_kind].filter;
	auto_free struct simulation *run = xcalloc(1, sizeof(*run));
	struct rig *slow = rig_with(filter, has_values), *quick = rig_with(filter, has_values);
	size_t skims = 0;

	run->seed = seed;
	run->has_values = has_values;
	simulate(run);
	take_events(slow, run, output_kinds[output_kind].is_timed, NULL);
	assert_true(take_events(quick, run, output_kinds[output_kind].is_timed, &skims) >
		    EVENTS / 2);

	const struct task_writer *output = writer_of(slow);

	assert_int_equal(skims > 0, output_kinds[output_kind].skims);
	assert_int_equal(quick->output.writer != NULL, !filter->depth && !filter->time_ns);
	if (output_kinds[output_kind].skims)
		assert_in_range(output->index.calls, 1, run->calls - 1);
	else
		assert_int_equal(output->index.calls, run->calls);
	expect_same_output(output, writer_of(quick));
	rig_free(slow);
	rig_free(quick);
}

TEST(no_call_is_added_or_dropped_and_the_fast_path_changes_nothing)
{
	for (unsigned seed = 1; seed <= 100; seed++)
		for (size_t i = 0; i < 2 * ARRAY_SIZE(output_kinds); i++)
			compare_with_slow_path(i / 2, i % 2, seed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_call_at_a_frames_place_unwinds_it),
		cmocka_unit_test(one_return_closes_a_chain_of_tail_calls),
		cmocka_unit_test(a_call_without_a_slot_ends_by_estimate),
		cmocka_unit_test(a_return_without_its_call_is_no_call),
		cmocka_unit_test(a_handler_on_a_higher_stack_leaves_the_frames_open),
		cmocka_unit_test(a_coroutine_is_suspended_and_resumed_under_another_caller),
		cmocka_unit_test(a_frame_that_was_wrongly_given_up_is_put_back_by_its_return),
		cmocka_unit_test(abandoned_coroutines_take_bounded_memory),
		cmocka_unit_test(no_call_is_added_or_dropped_and_the_fast_path_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
