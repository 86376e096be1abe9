#include "recorder/recorder.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/auxv.h>

#include "binary/elf/debug_file.h"
#include "binary/process/filters.h"
#include "binary/process/process.h"
#include "recorder/events/lifetimes.h"
#include "recorder/events/rounds.h"
#include "recorder/events/untimed.h"
#include "recorder/hook_choice.h"
#include "recorder/launch/signals.h"
#include "recorder/losses.h"
#include "recorder/planning.h"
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

/* A condition reads an argument, but does not record it. */
#define NOT_WITH_COUNTS (ACTION_TIME | (CAPTURING_ACTIONS & ~ACTION_CONDITION))

static struct error *check_rules(const struct recorder *recorder)
{
	uint32_t actions = pipeline_rules(&recorder->pipeline)->flags;

	if (recorder->config->only_counts && (actions & NOT_WITH_COUNTS))
		return error_new("--count records no times or values, so it cannot go with a "
				 "trigger that needs them");
	if (recorder->config->clock == CLOCK_CHOICE_NONE && (actions & ACTION_TIME))
		return error_new("--clock=none cannot go with a trigger that has time=");
	if (!recorder->config->ring.size && (actions & ACTION_SNAPSHOT))
		return error_new("a snapshot trigger needs a ring, such as --ring 64M");
	return NULL;
}

static struct error *compile_patterns(struct recorder *recorder)
{
	const struct recorder_config *config = recorder->config;
	struct pipeline *pipeline = &recorder->pipeline;
	struct pattern_style style = config->filter.style;
	struct filter_rules *rules = NULL;

	/* What is not hooked needs no filter. */
	recorder->filter = config->filter;
	recorder->filter.no_library_calls = false;

	struct error *err =
		selection_parse(&recorder->selection, &config->selection, style)
			?: filter_rules_new(&recorder->filter, FILTER_RECORDING, &rules);

	if (err)
		return err;
	function_table_start(&pipeline->table, rules, style.demangle);
	pipeline->switches = filter_switches_new(rules);
	err = arguments_new(&config->arguments, style, filter_rules_items(rules),
			    config->symbol_directory, &pipeline->arguments);
	err = err
		      ?: kernel_new(&config->kernel, style, pipeline, &recorder->notices,
				    &recorder->tracees.kernel);
	return err ?: check_rules(recorder);
}

void recorder_follow_rules(struct recorder *recorder)
{
	struct pipeline *pipeline = &recorder->pipeline;
	uint32_t actions = pipeline_rules(pipeline)->flags;
	bool has_signals = recorder->config->signals.mask;

	pipeline->watches_durations = recorder->config->culls || (actions & ACTION_SNAPSHOT);
	pipeline->filters |= !filter_rules_keep_all(pipeline->table.rules) || has_signals ||
			     pipeline->watches_durations;
	recorder->tracees.keeps_order |=
		has_signals || (actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF | ACTION_FINISH));
}

/* Other filters must follow the calls even while tracing is off. */
static bool can_lie_dormant(const struct recorder *recorder)
{
	const struct filter_options *filter = &recorder->filter;

	return filter->starts_off && !filter->items.count && !filter->depth;
}

static void connect_parts(struct recorder *recorder)
{
	const struct recorder_config *config = recorder->config;
	struct tracees *tracees = &recorder->tracees;
	uint32_t actions = pipeline_rules(&recorder->pipeline)->flags;

	recorder->files.symbol_directory = config->symbol_directory;
	recorder->planner = (struct planner){
		.callbacks = planning_callbacks(tracees),
		.table = &recorder->pipeline.table,
		.selection = &recorder->selection,
		.least_size = actions & ACTION_SIZE ? 0 : config->filter.size,
		.traces_library_calls = !config->filter.no_library_calls,
		.nests_library_calls = config->nests_library_calls,
		.estimates_returns = config->estimates_returns,
		.is_dormant = can_lie_dormant(recorder),
		.taps_exit = config->launch.keeps_pid,
		.taps_locks = config->records_locks,
	};
	tracees->process_log = (struct process_log){ &recorder->pipeline.catalog,
						     .omits_commands = config->omits_commands,
						     .omits_forks = config->ring.size };
	tracees->places = (struct places){ &recorder->pipeline.catalog,
					   .symbol_directory = config->symbol_directory };
	tracees->deadline = UINT64_MAX;
	tracees->workers.fixed_count = MIN(config->worker_count, MOST_WORKERS);
	tracees->pipeline = &recorder->pipeline;
	tracees->notices = &recorder->notices;
	tracees->signals = &config->signals;
	tracees->is_attached = config->pids.count;
	tracees->closes_unseen = config->estimates_returns;
	recorder->requests =
		(struct requests){ tracees, &recorder->planner, &recorder->files,
				   .python = { tracees, &recorder->planner,
					       config->overhead_percent, .files = {} } };
	recorder_follow_rules(recorder);
	timebase_start(&tracees->timebase, recording_clock_id(config->clock),
		       config->clock == CLOCK_CHOICE_NONE);
}

struct error *recorder_new(const struct recorder_config *config, struct recorder **out)
{
	struct recorder *recorder = *out = xcalloc(1, sizeof(*recorder));
	uint64_t buffer_size = config->buffer_size ?: config->culls ? CULLING_BUFFER_SIZE : 0;

	recorder->config = config;
	recorder->listener.fd = -1;
	recorder->notices.catalog = &recorder->pipeline.catalog;
	catalog_writer_start(&recorder->pipeline.catalog, &recorder->pipeline.table);
	inherited_files_find(&recorder->inherited);
	filters_forbid_here();
	recorder->threads_at_start = process_status_number(getpid(), "Threads");

	struct error *err = compile_patterns(recorder);

	if (err)
		return err;
	connect_parts(recorder);
	err = shared_pool_create(&recorder->tracees.pool, buffer_size);
	if (err)
		return err;
	hook_choice_make(recorder);
	return listener_open(&recorder->listener);
}

struct error *recorder_add_sinks(struct recorder *recorder, struct store_writer *store,
				 const char *directory, const struct sinks *others)
{
	const struct recorder_config *config = recorder->config;
	struct sinks *sinks = &recorder->pipeline.catalog.sinks;

	*sinks = *others;
	vec_for_each(sink, sinks) {
		recorder->tracees.keeps_order |= (*sink)->wants_time_order;
		recorder->tracees.wants_sleep_early |= (*sink)->wants_sleep_early;
	}
	recorder->store = store;
	if (config->ring.size) {
		sinks_add(sinks, &recorder->ring_sink.stored.sink);
		return ring_sink_start(&recorder->ring_sink, config->ring.size, directory,
				       config->ring.most_snapshots);
	}
	if (store) {
		store_writer_limit(store, config->most_size);
		store_sink_start(&recorder->store_sink, store, NULL);
		sinks_add(sinks, &recorder->store_sink.sink);
	}
	return NULL;
}

struct error *recorder_start(struct recorder *recorder, const struct launch *launch,
			     const struct ids *pids)
{
	const struct recorder_config *config = recorder->config;
	struct tracees *tracees = &recorder->tracees;
	struct sched_param priority = { (int)config->priority };
	auto_free char *preload = launch_preload_name(launch, getpid());

	recorder->runtime = launch->runtime;
	snprintf(tracees->pool.header->runtime_path, sizeof(tracees->pool.header->runtime_path),
		 "%s", preload);
	vec_for_each(sink, &recorder->pipeline.catalog.sinks) {
		struct error *err =
			(*sink)->operations->start ? (*sink)->operations->start(*sink) : NULL;

		if (err)
			return err;
	}
	kernel_start(tracees->kernel,
		     &(struct kernel_target){ pids, tracees->is_attached, tracees->timebase.clock,
					      config->symbol_directory });
	shared_pool_guard(&tracees->pool);
	if (config->culls)
		recorder->pipeline.cull =
			(struct cull){ tracees->pool.header,
				       .has_samples = kernel_takes_samples(tracees->kernel) };
	overhead_start(recorder);
	listener_listen(&recorder->listener);
	signals_listen(&tracees->pool.header->doorbell);
	if (priority.sched_priority && sched_setscheduler(0, SCHED_FIFO, &priority))
		log_notice("--rt-prio: %m");
	return NULL;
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
	uint64_t duration = recorder->config->duration_ns ?: UINT64_MAX;
	uint64_t since = recorder->supervised_since;

	return duration - MIN(since ? clock_ns(CLOCK_MONOTONIC) - since : 0, duration);
}

uint64_t recorder_forbidden(const struct recorder *recorder)
{
	return filters_forbid_here() | shared_load(&recorder->tracees.pool.header->forbidden);
}

static uint64_t forbidden_for(const struct recorder *recorder, pid_t pid)
{
	if (pid == recorder->joining || !recorder_forbidden(recorder))
		return 0;
	return filters_are_like_ours(pid) ? filters_forbid_here() : recorder_forbidden(recorder);
}

static void admit(struct recorder *recorder, const struct client *client)
{
	struct tracees *tracees = &recorder->tracees;

	if (client->version != WIRE_VERSION)
		return notices_gap(
			&recorder->notices, 1,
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

	hook_choice_fill_welcome(recorder, &welcome);
	if (fd < 0)
		notices_gap(&recorder->notices, 1,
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

static uint64_t process_key(const struct block_header *header)
{
	return (uint64_t)header->image << 32 | header->pid;
}

/* Only one thread of a forked child names the parent, and the news are in no order. */
static void list_parents(const struct recorder *recorder, const struct block_numbers *numbers,
			 struct map *out)
{
	vec_for_each(number, numbers) {
		struct block_header header = header_of(recorder, *number);

		if (header.kind == BLOCK_FIRST && header.parent_pid)
			*map_insert(out, process_key(&header)) = header.parent_pid;
	}
}

/* New threads come first: a message may be about to end them. */
static void take_all_news(struct recorder *recorder)
{
	auto_vec struct block_numbers numbers = {};
	auto_cleanup(map_free) struct map parents = {};
	size_t message_count = 0;

	shared_pool_take_news(&recorder->tracees.pool, &numbers);
	list_parents(recorder, &numbers, &parents);
	vec_for_each(number, &numbers) {
		struct block_header header = header_of(recorder, *number);
		const uint64_t *parent = map_find(&parents, process_key(&header));

		if (parent && !header.parent_pid)
			header.parent_pid = (uint32_t)*parent;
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

static void read_all_events(void *recorder)
{
	take_all_news(recorder);
	drain_all(&((struct recorder *)recorder)->tracees);
}

static void check_processes(struct recorder *recorder)
{
	process_log_check(&recorder->tracees.process_log, read_all_events, recorder,
			  clock_ns(recorder->tracees.timebase.clock));
}

static void take_triggered_snapshot(struct recorder *recorder)
{
	ring_sink_collect(&recorder->ring_sink);
	if (!atomic_exchange(&recorder->pipeline.wants_snapshot, false))
		return;
	counters_collect(&recorder->tracees);
	ring_sink_take_triggered(&recorder->ring_sink, recorder->tracees.now);
}

void recorder_end_tracing(struct recorder *recorder)
{
	struct tracees *tracees = &recorder->tracees;

	shared_pool_stop(&tracees->pool);
	if (!tracees->counters.per_function)
		return;
	take_all_news(recorder);
	drain_all(tracees);
	counters_collect(tracees);
	tracees->counters.is_frozen = true;
}

/* Stops the tracing once a sink, or a trigger, wants no more. */
static void tick_sinks(struct recorder *recorder)
{
	const struct sink_progress progress = { recorder->tracees.now,
						tracees_call_cost(&recorder->tracees) };
	bool goes_on = !filter_is_finished(recorder->pipeline.switches);

	vec_for_each(sink, &recorder->pipeline.catalog.sinks)
		goes_on &= (*sink)->operations->tick(*sink, &progress);
	if (!goes_on && !recorder->tracees.pool.header->stopped)
		recorder_end_tracing(recorder);
}

static void publish_if_begun(struct recorder *recorder)
{
	if (recorder->staged.staging && recorder->pipeline.catalog.task_count)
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
		check_processes(recorder);
		lifetimes_mark_images(tracees);
		recorder->next_image_check = tracees->now + IMAGE_CHECK_NS;
	}
	take_all_news(recorder);
	kernel_sweep(tracees->kernel, tracees->now);

	size_t cells = drain_all(tracees);

	hook_choice_follow(recorder);
	if (counters_collect_if_due(tracees, cells))
		recorder->overhead.is_due = tracees->counters.wants_load;
	lifetimes_check(tracees, shared_load(&tracees->pool.header->starved) && !cells);
	shared_pool_supply(&tracees->pool, tracees->threads.count + tracees->hole_count +
						   tracees->counters.block_count +
						   recorder->requests.conversations.count);
	publish_if_begun(recorder);
	take_triggered_snapshot(recorder);
	tick_sinks(recorder);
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
	struct catalog_writer *catalog = &recorder->pipeline.catalog;
	struct call_cost cost = tracees_call_cost(&recorder->tracees);

	if (!call_cost_whole(cost))
		return;
	catalog_add_fact(catalog, CALL_COST_FACT, "%.1f", call_cost_ns(cost));
	catalog_add_fact(catalog, INNER_COST_FACT, "%.1f", (double)cost.inner / (1 << COST_BITS));
	if (!filter_rules_keep_all(recorder->pipeline.table.rules))
		catalog_add_fact(catalog, FILTERED_FACT, "true");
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
		catalog_add_fact(&recorder->pipeline.catalog, DEBUG_ADVICE_FACT, "%s", advice);
		if (recorder->config->arguments.automatic)
			log_notice("-a knows no types in %s: %s", path_base((*module)->path),
				   advice);
		return advice;
	}
	return NULL;
}

static void report_unmatched(struct recorder *recorder)
{
	const struct absence_explainer explainer = { module_files_explain_absence,
						     &recorder->files };
	struct filter_rules *rules = recorder->pipeline.table.rules;

	selection_report_unmatched(&recorder->selection, &recorder->files);
	filter_rules_explain_with(rules, explainer, store_debug_advice(recorder));
	filter_rules_report_unmatched(rules);
	arguments_report_unmatched(recorder->pipeline.arguments, explainer);
}

static void tell_of_culls(struct recorder *recorder)
{
	const struct cull *cull = &recorder->pipeline.cull;

	if (cull->culled_count)
		notices_gap(&recorder->notices, cull->culled_count,
			    "--cull only counted the later calls of %zu hot and tiny functions, so "
			    "their times are partial%s",
			    cull->culled_count,
			    cull->has_samples ? "; report estimates their total times from samples"
					      : "");
	untimed_tell(&recorder->pipeline, &recorder->notices);
}

void recorder_stop(struct recorder *recorder)
{
	listener_close(&recorder->listener);
	check_processes(recorder);
	take_all_news(recorder);
	lifetimes_end_all(&recorder->tracees);
	shared_pool_stop(&recorder->tracees.pool);
	kernel_stop(recorder->tracees.kernel);
	publish_if_begun(recorder);
	if (recorder->store && store_writer_is_full(recorder->store))
		notices_gap(&recorder->notices, 1,
			    "later calls are missing: the recording reached --max-size");
	losses_tell(&recorder->tracees);
	store_call_cost(recorder);
	if (recorder->pipeline.catalog.session_count)
		report_unmatched(recorder);
	if (recorder->store)
		catalog_add_sources(&recorder->pipeline.catalog);
	if (recorder->store)
		places_store_lines(&recorder->tracees.places);
	overhead_tell(recorder);
	tell_of_culls(recorder);
	notices_tell(&recorder->notices, recorder->planner.selected_count);
}

struct error *recorder_close_store(struct recorder *recorder)
{
	struct store_writer *store = take_pointer(recorder->store);
	struct error *err = NULL;

	take_triggered_snapshot(recorder);
	if (recorder->config->ring.size)
		err = ring_sink_finish(&recorder->ring_sink, recorder->tracees.now, store);
	else if (store)
		err = store_writer_close(store);
	requests_dismiss(&recorder->requests);
	return err;
}

void recorder_free(struct recorder *recorder)
{
	struct pipeline *pipeline = &recorder->pipeline;

	signals_listen(NULL);
	listener_close(&recorder->listener);
	vec_free(&recorder->inherited.others);
	workers_stop(&recorder->tracees.workers);
	log_debug("drain", 1, "read %" PRIu64 " cells in all", recorder->tracees.cells_read);
	overhead_free(&recorder->overhead);
	requests_free(&recorder->requests);
	kernel_free(recorder->tracees.kernel);
	process_log_free(&recorder->tracees.process_log);
	places_free(&recorder->tracees.places);
	vec_free(&recorder->tracees.lock_notes.payload);
	shared_pool_close(&recorder->tracees.pool);
	if (recorder->store)
		error_free(store_writer_close(recorder->store));
	store_sink_free(&recorder->store_sink);
	ring_sink_free(&recorder->ring_sink);
	if (pipeline->arguments)
		arguments_free(pipeline->arguments);
	filter_switches_free(pipeline->switches);
	filter_rules_free(pipeline->table.rules);
	filter_rules_free(recorder->first_rules);
	vec_free(&pipeline->cull.tallies);
	notices_free(&recorder->notices);
	catalog_writer_free(&pipeline->catalog);
	function_table_free(&pipeline->table);
	selection_free(&recorder->selection);
	module_files_free(&recorder->files);
	free(recorder);
}
