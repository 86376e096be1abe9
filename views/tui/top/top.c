#include "views/tui/top/top.h"

#include <signal.h>

#include "trace/namesakes.h"
#include "utils/clock.h"
#include "views/output.h"
#include "views/tui/top/held_output.h"
#include "views/tui/top/top_table.h"

#define DEFAULT_WINDOW_NS (5 * NS_PER_SECOND)
#define SHORTEST_WINDOW_NS (100 * NS_PER_MS)
#define REFRESH_NS (500 * NS_PER_MS)
#define FIRST_REFRESH_NS (100 * NS_PER_MS)
#define KEY_POLL_NS (10 * NS_PER_MS)

struct top {
	struct relay relay;
	struct filter_rules *rules; /* for counted calls, which the recorder passes on unjudged */
	struct activity *activity;
	struct top_table table;
	uint64_t next_refresh, next_key_poll;
	size_t thread_count, named_count;
	bool compensates, has_quit;
	struct held_output held;
};

static void begin_task(void *context, uint32_t task)
{
	struct top *top = context;

	(void)task;
	top->thread_count++;
}

static void take(void *context, uint32_t task, const struct record *record)
{
	struct top *top = context;

	activity_take(top->activity, task, record);
}

static void end_task(void *context, uint32_t task)
{
	struct top *top = context;

	top->thread_count--;
	activity_end_task(top->activity, task);
}

static void refresh(struct top *top)
{
	struct catalog *catalog = &top->relay.recording.catalog;

	if (top->named_count != catalog->functions.count)
		namesakes_tell_apart(catalog);
	top->named_count = catalog->functions.count;
	if (!top->table.is_paused) {
		activity_sum(top->activity, &top->table.all);
		top->table.thread_count = top->thread_count;
	}
	top_table_draw(&top->table);
}

/* The recorder takes the signal as any request to end: it passes it on, or detaches. */
static void quit(struct top *top)
{
	top->has_quit = true;
	terminal_close();
	raise(SIGTERM);
}

static bool tick(void *context, uint64_t now)
{
	struct top *top = context;

	held_output_restore_screen(&top->held);
	if (top->compensates && !top->relay.recording.has_no_times)
		activity_set_cost(top->activity, top->table.cost = top->relay.cost);
	activity_advance(top->activity, now);
	if (top->has_quit || now < top->next_key_poll)
		return true;
	top->next_key_poll = now + KEY_POLL_NS;
	if (now >= top->next_refresh) {
		top->next_refresh = now + (top->table.all.count ? REFRESH_NS : FIRST_REFRESH_NS);
		refresh(top);
	}
	for (struct input input; !top->has_quit && (input = terminal_read(0)).key;) {
		if (top_table_take_input(&top->table, input))
			top_table_draw(&top->table);
		else
			quit(top);
	}
	return true;
}

void top_wait_for_quit(struct top *top)
{
	held_output_restore_screen(&top->held);
	top->table.state = "ended";
	refresh(top);
	while (top_table_take_input(&top->table, terminal_read(-1)))
		top_table_draw(&top->table);
}

static bool holds_entries_back(const struct filter_options *filter)
{
	vec_for_each(item, &filter->items) {
		if (item->option == 'C' || item->option == 'T')
			return true;
	}
	return filter->time_ns;
}

/* -L is left out, since a relay knows no source files and -L would then hide every function. */
static struct error *make_rules(struct filter_options filter, struct filter_rules **out)
{
	auto_vec __typeof__(filter.items) items = {};

	vec_for_each(item, &filter.items) {
		if (item->option != 'L')
			vec_push(&items, *item);
	}
	filter.items = items;
	return filter_rules_new(&filter, FILTER_RECORDING, out);
}

static struct error *take_terminal(struct top *top, struct output_options output)
{
	if (!terminal_is_attached())
		return error_new(
			"top needs a terminal; `calltrail slower` prints slow calls as text");

	struct error *err =
		terminal_open(output_wants_color(output)) ?: held_output_begin(&top->held);

	if (err)
		terminal_close();
	return err;
}

struct error *top_open(const struct top_options *options, struct top **out)
{
	static const struct relay_listener listener = { begin_task, take, end_task, tick, NULL };

	if (options->window_ns && options->window_ns < SHORTEST_WINDOW_NS)
		return error_new("--window must be 100ms or more, such as 10s");

	auto_free struct top *top = xmalloc(sizeof(*top));

	*top = (struct top){
		.relay = { &listener, top, .style = options->filter->style.demangle,
			   .wants_sleep_early = true },
		.table = { &top->relay.recording, .title = options->title },
		.compensates = options->compensation != COMPENSATE_NEVER,
	};

	struct error *err =
		make_rules(*options->filter, &top->rules) ?: take_terminal(top, options->output);

	if (err) {
		filter_rules_free(top->rules);
		return err;
	}
	top->activity = activity_new(&top->relay.recording, top->rules,
				     options->window_ns ?: DEFAULT_WINDOW_NS,
				     !holds_entries_back(options->filter));
	*out = take_pointer(top);
	return NULL;
}

struct relay *top_relay(struct top *top)
{
	return &top->relay;
}

bool top_has_quit(const struct top *top)
{
	return top->has_quit;
}

void top_close(struct top *top)
{
	held_output_restore_screen(&top->held);
	terminal_close();
	held_output_end(&top->held);
	activity_free(top->activity);
	filter_rules_free(top->rules);
	top_table_free(&top->table);
	relay_free(&top->relay);
	free(top);
}
