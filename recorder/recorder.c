#include "recorder/recorder.h"

#include <dlfcn.h>
#include <sched.h>
#include <sys/auxv.h>

#include "binary/elf/debug_file.h"
#include "binary/process/filters.h"
#include "binary/process/process.h"
#include "recorder/events/drain.h"
#include "recorder/events/lifetimes.h"
#include "recorder/launch/signals.h"
#include "recorder/losses.h"
#include "trace/call_cost.h"
#include "utils/log.h"
#include "utils/text.h"

/* A busy thread fills a few blocks in this time, which are then still in a cache. */
#define BUSY_REST_NS (250 * NS_PER_US)
#define QUIET_ROUNDS 4
#define DOZE_NS (10 * NS_PER_MS)
#define IMAGE_CHECK_NS (50 * NS_PER_MS)

/* Of an attached process. With the time to wake up, it stays under 50 ms. */
#define LONGEST_WAIT_NS (45 * NS_PER_MS)

#define CELLS_WORTH_HURRYING (16 * BLOCK_CELLS)

/* A function is traced for as far as the program is ahead of the recorder that culls it. */
#define CULLING_BUFFER_SIZE (16 << 10)

static bool needs_times(const struct record_args *args)
{
	return args->filter.time_ns || args->culls || args->relay || args->kernel.events.count ||
	       args->kernel.sample_rate || args->kernel.depth;
}

static struct error *resolve_options(struct recorder *recorder)
{
	const struct record_args *args = recorder->args;
	struct ledger *ledger = &recorder->ledger;
	struct filter_options filter = args->filter;

	if (args->nests_library_calls && !args->script_nests_library_calls &&
	    filter.no_library_calls)
		return error_new("-l and --no-libcall exclude each other");
	recorder->kernel_options = args->kernel;
	if (args->culls && !args->relay && !args->kernel.no_events && !args->kernel.sample_rate)
		recorder->kernel_options.sample_rate = DEFAULT_SAMPLE_RATE;
	if (record_is_untimed(args)) {
		if (needs_times(args))
			return error_new("--clock=none cannot go with -t, --cull, -E, -k, --sample "
					 "or a command that shows times");
		recorder->kernel_options.no_events = true;
	}
	if (args->max_stack && (!filter.depth || args->max_stack < filter.depth))
		filter.depth = args->max_stack;

	filter.has_no_view = args->prints_nothing;

	/* What is not hooked needs no filter. */
	filter.no_library_calls = false;

	struct error *err = selection_parse(&recorder->selection, &args->selection, filter.style);

	err = err ?: filter_rules_new(&filter, FILTER_RECORDING, &ledger->rules);
	err = err
		      ?: arguments_new(&args->arguments, filter.style,
				       filter_rules_items(ledger->rules), args->symbol_directory,
				       &ledger->arguments);
	err = err
		      ?: kernel_new(&recorder->kernel_options, filter.style, ledger,
				    &recorder->tracees.kernel);
	if (err)
		return err;
	if (record_is_untimed(args) && (filter_rules_table(ledger->rules)->flags & ACTION_TIME))
		return error_new("--clock=none cannot go with a trigger that has time=");
	ledger->switches = filter_switches_new(ledger->rules);
	ledger->style = filter.style.demangle;
	ledger->filters = !filter_rules_keep_all(ledger->rules) || args->signals.mask ||
			  args->script.path || args->relay || args->culls;
	ledger->relay = args->relay;
	ledger->has_snapshot_triggers = filter_rules_table(ledger->rules)->flags & ACTION_SNAPSHOT;
	ledger->filters |= ledger->has_snapshot_triggers;
	recorder->filter = filter;
	return flight_prepare(&recorder->flight, &args->flight, ledger);
}

/* Other filters must follow the calls even while tracing is off. */
static bool can_lie_dormant(const struct recorder *recorder)
{
	const struct filter_options *filter = &recorder->filter;

	return filter->starts_off && !filter->items.count && !filter->depth;
}

static void connect_parts(struct recorder *recorder)
{
	const struct record_args *args = recorder->args;
	uint32_t actions = filter_rules_table(recorder->ledger.rules)->flags;

	recorder->files.symbol_directory = args->symbol_directory;
	recorder->planner = (struct planner){
		.ledger = &recorder->ledger,
		.selection = &recorder->selection,
		.least_size = actions & ACTION_SIZE ? 0 : args->filter.size,
		.traces_library_calls = !args->filter.no_library_calls,
		.nests_library_calls = args->nests_library_calls,
		.estimates_returns = args->estimates_returns,
		.is_dormant = can_lie_dormant(recorder),
		.taps_exit = args->launch.keeps_pid,
	};
	recorder->tracees.deadline = UINT64_MAX;
	recorder->tracees.ledger = &recorder->ledger;
	recorder->tracees.signals = &args->signals;
	recorder->tracees.is_attached = args->pid;
	recorder->tracees.closes_unseen = args->estimates_returns;
	recorder->tracees.keeps_order =
		(args->relay && args->relay->wants_time_order) || args->signals.mask ||
		args->script.path ||
		(actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF | ACTION_FINISH));
	recorder->requests = (struct requests){ &recorder->tracees, &recorder->planner,
						&recorder->files, .shell_library = NULL };
	ledger_start(&recorder->ledger);
	timebase_start(&recorder->tracees.timebase, record_clock_id(args), record_is_untimed(args));
}

struct error *recorder_new(const struct record_args *args, struct recorder **out)
{
	struct recorder *recorder = *out = xcalloc(1, sizeof(*recorder));

	recorder->args = args;
	recorder->listener.fd = -1;
	inherited_files_find(&recorder->inherited);
	filters_forbid_here();
	recorder->threads_at_start = process_status_number(getpid(), "Threads");

	struct error *err = resolve_options(recorder);

	if (err)
		return err;
	connect_parts(recorder);
	return shared_pool_create(&recorder->tracees.pool, args->buffer_size
								   ?: args->culls
								      ? CULLING_BUFFER_SIZE
								      : 0)
		       ?: listener_open(&recorder->listener);
}

void recorder_take_store(struct recorder *recorder, struct store_writer *store)
{
	recorder->ledger.store = store;
	if (recorder->ledger.relay)
		store_writer_listen(recorder->ledger.store,
				    (struct store_listener){ recorder->ledger.relay,
							     .take_entry = relay_take_entry });
	flight_start(&recorder->flight, &recorder->ledger);
	recorder->tracees.ring = recorder->flight.ring;
}

void recorder_start(struct recorder *recorder)
{
	struct sched_param priority = { (int)recorder->args->priority };

	shared_pool_guard(&recorder->tracees.pool);
	if (recorder->args->culls)
		recorder->ledger.cull.pool = recorder->tracees.pool.header;
	listener_listen(&recorder->listener);
	signals_listen(&recorder->tracees.pool.header->doorbell);
	if (priority.sched_priority && sched_setscheduler(0, SCHED_FIFO, &priority))
		log_notice("--rt-prio: %m");
}

static uint32_t vdso_clock_offset(void)
{
	void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
	void *function = vdso ? dlsym(vdso, "__vdso_clock_gettime") : NULL;

	if (vdso && !function)
		function = dlsym(vdso, "__kernel_clock_gettime");
	return function ? (uint32_t)((uintptr_t)function - getauxval(AT_SYSINFO_EHDR)) : 0;
}

uint64_t recorder_time_left(const struct recorder *recorder)
{
	uint64_t duration = recorder->args->duration_ns ?: UINT64_MAX;
	uint64_t since = recorder->supervised_since;

	return duration - MIN(since ? clock_ns(CLOCK_MONOTONIC) - since : 0, duration);
}

uint64_t recorder_forbidden(const struct recorder *recorder)
{
	return filters_forbid_here() | shared_load(&recorder->tracees.pool.header->forbidden);
}

/* A process that is attached to is told by the order to join. */
static uint64_t forbidden_for(const struct recorder *recorder, pid_t pid)
{
	if (recorder->args->pid || !recorder_forbidden(recorder))
		return 0;
	return filters_are_like_ours(pid) ? filters_forbid_here() : recorder_forbidden(recorder);
}

static void admit(struct recorder *recorder, const struct client *client)
{
	struct tracees *tracees = &recorder->tracees;

	if (client->version != WIRE_VERSION)
		return ledger_gap(
			&recorder->ledger, 1,
			"a process is not traced: its libmcount.so is of another version");

	struct welcome welcome = {
		.image = lifetimes_add_image(tracees, client->pid, client->own_pid)->number,
		.block_count = tracees->pool.block_count,
		.block_flags = (uint32_t)client->pid != client->own_pid ? BLOCK_FOREIGN_IDS : 0,
		.uses_ticks = tracees->timebase.uses_ticks,
		.clock = tracees->timebase.clock,
		.vdso_offset = vdso_clock_offset(),
		.is_untimed = tracees->timebase.is_untimed,
		.has_threads =
			process_status_number(client->pid, "Threads") > recorder->threads_at_start,
		.forbidden = forbidden_for(recorder, client->pid),
		.longest_wait_ns = tracees->is_attached ? LONGEST_WAIT_NS : 0,
		.signals = tracees->signals->mask,
	};
	auto_close int fd = shared_pool_lend(&tracees->pool, welcome.image);

	if (fd < 0)
		ledger_gap(&recorder->ledger, 1,
			   "a process is not traced: cannot share memory with it: %m");
	else
		listener_welcome(client, &welcome, fd);
}

/* A copy, which the program cannot change while it is checked. */
static struct block_header header_of(const struct recorder *recorder, uint32_t number)
{
	const struct block_header *shared =
		&shared_pool_block(&recorder->tracees.pool, number)->header;
	uint32_t turn = shared_load(&shared->turn);
	struct block_header header = *shared;

	header.turn = turn;
	return header;
}

/* New threads come first: a message may be about to end them. */
static void take_all_news(struct recorder *recorder)
{
	auto_vec struct block_numbers numbers = {};
	size_t message_count = 0;

	shared_pool_take_news(&recorder->tracees.pool, &numbers);
	vec_for_each(number, &numbers) {
		struct block_header header = header_of(recorder, *number);

		if (header.kind == BLOCK_FIRST)
			lifetimes_add_thread(&recorder->tracees, *number, &header);
		else if (header.kind == BLOCK_MESSAGE)
			numbers.items[message_count++] = *number;
	}
	for (size_t i = 0; i < message_count; i++) {
		struct block_header header = header_of(recorder, numbers.items[i]);

		requests_take_turn(&recorder->requests, numbers.items[i], &header);
	}
}

static void stop_if_useless(struct recorder *recorder)
{
	struct shared_pool *pool = &recorder->tracees.pool;
	const struct relay *relay = recorder->ledger.relay;

	if (!pool->header->stopped &&
	    ((relay && relay->is_stopped) || store_writer_failure(recorder->ledger.store) ||
	     store_writer_is_full(recorder->ledger.store) ||
	     filter_is_finished(recorder->ledger.switches)))
		shared_pool_stop(pool);
}

static void publish_if_begun(struct recorder *recorder)
{
	if (recorder->staged.staging && recorder->ledger.task_count)
		directory_publish(&recorder->staged);
}

void recorder_work(struct recorder *recorder)
{
	struct tracees *tracees = &recorder->tracees;
	struct client client;

	recorder->rung = shared_load(&tracees->pool.header->doorbell);
	if (signals_take_news(NEWS_INPUT)) {
		while (listener_next(&recorder->listener, &client)) {
			admit(recorder, &client);
			close(client.fd);
		}
	}
	if (tracees->now >= recorder->next_image_check) {
		lifetimes_mark_images(tracees);
		store_writer_flush_catalog(recorder->ledger.store);
		recorder->next_image_check = tracees->now + IMAGE_CHECK_NS;
	}
	take_all_news(recorder);
	kernel_sweep(tracees->kernel, tracees->now);

	size_t cells = drain_all(tracees);

	lifetimes_check(tracees, shared_load(&tracees->pool.header->starved) && !cells);
	shared_pool_supply(&tracees->pool, tracees->threads.count + tracees->hole_count +
						   recorder->requests.conversations.count);
	if (recorder->ledger.relay) {
		recorder->ledger.relay->cost = tracees_call_cost(tracees);
		relay_tick(recorder->ledger.relay, tracees->now);
	}
	publish_if_begun(recorder);
	flight_work(&recorder->flight, tracees);
	stop_if_useless(recorder);
	if (recorder->ledger.scripting.script)
		script_flush(recorder->ledger.scripting.script);
	recorder->quiet_rounds = cells >= BLOCK_CELLS / 4 ? 0 : recorder->quiet_rounds + 1;
	if (cells >= CELLS_WORTH_HURRYING)
		recorder->rung--;
}

void recorder_rest(struct recorder *recorder, uint64_t longest_ns)
{
	bool dozes = recorder->quiet_rounds >= QUIET_ROUNDS;

	shared_pool_sleep(&recorder->tracees.pool, recorder->rung,
			  MIN(dozes ? DOZE_NS : BUSY_REST_NS, longest_ns), dozes);
}

bool recorder_has_tracees(struct recorder *recorder)
{
	struct tracees *tracees = &recorder->tracees;

	if (shared_load(&tracees->pool.header->stopped))
		return false;
	if (shared_pool_is_mapped(&tracees->pool, 0))
		return true;
	take_all_news(recorder);
	drain_all(tracees);
	lifetimes_check(tracees, true);
	return lifetimes_await_exec(tracees);
}

static void store_call_cost(struct recorder *recorder)
{
	struct ledger *ledger = &recorder->ledger;
	struct call_cost cost = tracees_call_cost(&recorder->tracees);

	if (!call_cost_whole(cost))
		return;
	ledger_fact(ledger, CALL_COST_FACT, "%.1f", call_cost_ns(cost));
	ledger_fact(ledger, INNER_COST_FACT, "%.1f", (double)cost.inner / (1 << COST_BITS));
	if (!filter_rules_keep_all(ledger->rules))
		ledger_fact(ledger, FILTERED_FACT, "true");
}

/* Views cannot look at the program's file for why it has no source lines. */
static const char *store_debug_advice(struct recorder *recorder)
{
	vec_for_each(module, &recorder->files.all) {
		if (!(*module)->is_executable || !module_file_is_unchanged(*module) ||
		    !debug_file_holds((*module)->file, DEBUG_DWARF))
			continue;

		const char *advice =
			absence_of_debug_info((*module)->file, (*module)->symbol_directory);

		if (!strcmp(advice, DEBUG_INFO_ADVICE))
			break;
		ledger_fact(&recorder->ledger, DEBUG_ADVICE_FACT, "%s", advice);
		if (recorder->args->arguments.automatic)
			log_notice("-a knows no types in %s: %s", path_base((*module)->path),
				   advice);
		return advice;
	}
	return NULL;
}

void recorder_stop(struct recorder *recorder)
{
	struct ledger *ledger = &recorder->ledger;

	listener_close(&recorder->listener);
	take_all_news(recorder);
	lifetimes_end_all(&recorder->tracees);
	shared_pool_stop(&recorder->tracees.pool);
	kernel_stop(recorder->tracees.kernel);
	publish_if_begun(recorder);
	losses_tell(&recorder->tracees);
	store_call_cost(recorder);
	if (ledger->session_count) {
		const struct absence_explainer explainer = { module_files_explain_absence,
							     &recorder->files };

		selection_report_unmatched(&recorder->selection, &recorder->files);
		filter_rules_explain_with(ledger->rules, explainer, store_debug_advice(recorder));
		filter_rules_report_unmatched(ledger->rules);
		arguments_report_unmatched(ledger->arguments, explainer);
	}
	ledger_finish(ledger);
}

struct error *recorder_close_store(struct recorder *recorder)
{
	struct error *err = store_writer_close(take_pointer(recorder->ledger.store));
	struct error *last = flight_finish(&recorder->flight, &recorder->tracees);

	error_free(err ? last : NULL);
	err = err ?: last;
	requests_dismiss(&recorder->requests);
	return err;
}

void recorder_free(struct recorder *recorder)
{
	struct ledger *ledger = &recorder->ledger;

	signals_listen(NULL);
	error_free(scripting_finish(&ledger->scripting));
	listener_close(&recorder->listener);
	vec_free(&recorder->inherited.others);
	requests_free(&recorder->requests);
	kernel_free(recorder->tracees.kernel);
	shared_pool_close(&recorder->tracees.pool);
	if (ledger->store)
		error_free(store_writer_close(ledger->store));
	flight_free(&recorder->flight);
	if (ledger->arguments)
		arguments_free(ledger->arguments);
	if (ledger->switches)
		filter_switches_free(ledger->switches);
	if (ledger->rules)
		filter_rules_free(ledger->rules);
	filter_rules_free(recorder->first_rules);
	ledger_free(ledger);
	selection_free(&recorder->selection);
	module_files_free(&recorder->files);
	free(recorder);
}
