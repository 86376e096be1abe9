/* top: the report of the last few seconds, while the program runs. */
#include <fcntl.h>
#include <signal.h>

#include "analysis/relay.h"
#include "cmds/options/view_options.h"
#include "cmds/record.h"
#include "trace/namesakes.h"
#include "utils/clock.h"
#include "views/output.h"
#include "views/tui/top_table.h"

#define DEFAULT_WINDOW_NS (5 * NS_PER_SECOND)
#define SHORTEST_WINDOW_NS (100 * NS_PER_MS)
#define REFRESH_NS (500 * NS_PER_MS)
#define FIRST_REFRESH_NS (100 * NS_PER_MS)
#define KEY_POLL_NS (10 * NS_PER_MS)
#define STREAM_COUNT 3

struct top_args {
	struct record_args record;
	uint64_t window_ns;
	enum compensation compensation;
};

struct top {
	struct relay relay;
	struct activity *activity;
	struct top_table table;
	uint64_t next_refresh, next_key_poll;
	size_t thread_count, named_count;
	bool compensates, has_quit;

	/* The program must not share the screen, so it writes to a file that is printed at the end.
	 */
	FILE *spool;
	int streams[STREAM_COUNT]; /* ours, while the program's are in their place */
	bool has_lent_streams;
};

static struct error *lend_streams(struct top *top)
{
	auto_close int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	top->spool = tmpfile();
	if (!top->spool || nothing < 0)
		return error_errno("cannot create a file for the program's output");
	fcntl(fileno(top->spool), F_SETFD, FD_CLOEXEC);
	fcntl(fileno(top->spool), F_SETFL, O_APPEND);
	for (int fd = 0; fd < STREAM_COUNT; fd++) {
		top->streams[fd] = fcntl(fd, F_DUPFD_CLOEXEC, STREAM_COUNT);
		if (isatty(fd))
			dup2(fd == STDIN_FILENO ? nothing : fileno(top->spool), fd);
	}
	top->has_lent_streams = true;
	return NULL;
}

static void take_back_stream(struct top *top, int fd)
{
	dup2(top->streams[fd], fd);
	close(top->streams[fd]);
}

/* Our own notices go on to the file. */
static void take_back_screen(struct top *top)
{
	if (!top->has_lent_streams)
		return;
	take_back_stream(top, STDIN_FILENO);
	take_back_stream(top, STDOUT_FILENO);
	top->has_lent_streams = false;
}

static void print_spool(struct top *top)
{
	char block[4096];
	ssize_t size;

	take_back_stream(top, STDERR_FILENO);
	for (off_t at = 0; (size = pread(fileno(top->spool), block, sizeof(block), at)) > 0;
	     at += size)
		fwrite(block, 1, (size_t)size, stdout);
	fflush(stdout);
}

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

	take_back_screen(top);
	if (top->compensates)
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

/* A short program would otherwise leave nothing to read. */
static void linger(struct top *top)
{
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

static struct error *watch(struct top *top, struct top_args *args, struct invocation *invocation)
{
	struct error *err = lend_streams(top);

	if (err)
		return err;
	top->activity = activity_new(&top->relay.recording, args->window_ns ?: DEFAULT_WINDOW_NS,
				     !holds_entries_back(&args->record.config.filter));
	err = record_relay(&args->record, invocation, &top->relay);
	take_back_screen(top);
	if (top->has_quit)
		invocation->exit_status = invocation->exit_signal = 0;
	else if (!err && invocation->word_count && !invocation->exit_signal)
		linger(top);
	terminal_close();
	print_spool(top);
	activity_free(top->activity);
	return err;
}

static struct error *top_run(void *untyped, struct invocation *invocation)
{
	static const struct relay_listener listener = { begin_task, take, end_task, tick, NULL };
	struct top_args *args = untyped;
	struct top top = {
		.relay = { &listener, &top, .style = args->record.config.filter.style.demangle,
			   .wants_sleep_early = true },
		.table = { &top.relay.recording, .title = invocation->word_count
								  ? path_base(invocation->words[0])
								  : "attached" },
		.compensates = args->compensation != COMPENSATE_NEVER,
	};

	if (args->record.config.launch.keeps_pid)
		return error_new("top cannot give its process id away: leave out --keep-pid");
	if (args->window_ns && args->window_ns < SHORTEST_WINDOW_NS)
		return error_new("--window must be 100ms or more, such as 10s");
	if (!terminal_is_attached())
		return error_new(
			"top needs a terminal; `calltrail slower` prints slow calls as text");

	struct error *err = terminal_open(output_wants_color(invocation));

	err = err ?: watch(&top, args, invocation);
	terminal_close();
	cleanup_fclose(&top.spool);
	top_table_free(&top.table);
	relay_free(&top.relay);
	return err;
}

static const struct option_spec top_options[] = {
	OPTION("window", 0, "TIME", parse_duration, struct top_args, window_ns,
	       "how far back the figures reach (default: 5s)"),
	OPTION_GROUP(NULL, compensation_option_table, struct top_args, compensation),
	OPTION_GROUP("Recording", record_option_table, struct top_args, record),
	{},
};

const struct command top_command = {
	.name = "top",
	.summary = "show the busiest functions while a program runs",
	.operands = "(PROGRAM [ARGUMENT...] | -p PID)",
	.runs_program = true,
	.options = top_options,
	.args_size = sizeof(struct top_args),
	.run = top_run,
};
