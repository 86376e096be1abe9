#include "recorder/kernel/kernel.h"

#include <fcntl.h>
#include <inttypes.h>

#include "recorder/kernel/event_sources.h"
#include "recorder/kernel/function_graph.h"
#include "recorder/kernel/kernel_threads.h"
#include "recorder/kernel/sample_decoder.h"
#include "recorder/kernel/wakeups.h"
#include "trace/catalog.h"
#include "trace/sample.h"
#include "trace/sync_event.h"
#include "utils/clock.h"
#include "utils/file.h"
#include "utils/log.h"

/* In newer kernels every system call goes through it, so that its name tells nothing. */
#define DISPATCHER "x64_sys_call"

#define NO_WAKEUPS "wake-ups are not recorded"

#define SMALL_BUFFER (256 << 10)
#define LARGE_BUFFER (4 << 20)

/* A thread is given this long to make its first call, so that it does not become two tasks. */
#define CLAIM_WITHIN_NS NS_PER_SECOND
#define SWEEP_EVERY_NS (250 * NS_PER_MS)

struct kernel {
	const struct kernel_config *options;
	struct catalog_writer *catalog;
	struct notices *notices;
	struct event_choice choice;
	struct kernel_target target;

	/* Each is NULL unless it was wanted and allowed. */
	struct perf_events *perf;
	struct tracefs *tracefs;
	struct function_graph *graph;
	struct sample_decoder *decoder;
	struct kernel_symbols *symbols;
	struct wakeups *wakeups;

	struct event_sources sources;
	bool places_probes;
	struct kernel_threads threads;
	struct bytes payload;
	uint64_t time_shift; /* the kernel's times know nothing of our time namespace */
	uint64_t horizon, next_sweep;
	uint64_t lost_step_count, throttle_count;
};

struct error *kernel_new(const struct kernel_config *options, struct pattern_style style,
			 struct pipeline *pipeline, struct notices *notices, struct kernel **out)
{
	*out = xmalloc(sizeof(**out));
	**out = (struct kernel){ options, &pipeline->catalog, notices,
				 .threads.pipeline = pipeline };
	return event_choice_parse(options, style, &(*out)->choice);
}

/* Whether all went well. */
static bool tell_gap(struct kernel *kernel, const char *what, struct error *err)
{
	if (err)
		notices_gap(kernel->notices, 1, "%s: %s", what, err->message);
	error_free(err);
	return !err;
}

static void load_symbols(struct kernel *kernel)
{
	if (!kernel->symbols)
		tell_gap(kernel, "the kernel's functions have no names",
			 kernel_symbols_load(&kernel->symbols));
}

static void open_tracefs(struct kernel *kernel)
{
	bool changes_it = kernel->choice.has_probes || kernel->options->depth;

	if (!changes_it && !kernel->choice.has_tracepoints) {
		if (kernel->options->has_wakeups)
			tell_gap(kernel, NO_WAKEUPS, tracefs_open(&kernel->tracefs));
		return;
	}

	struct error *err = tracefs_open(&kernel->tracefs);

	if (!err && changes_it)
		err = tracefs_prepare_changes(kernel->tracefs);
	if (!tell_gap(kernel,
		      !kernel->choice.wanted.count ? "the kernel's functions are not traced"
		      : kernel->options->depth     ? "-E and -k record nothing"
						   : "the events of -E are not recorded",
		      err))
		tracefs_close(take_pointer(kernel->tracefs));
}

static void start_perf(struct kernel *kernel)
{
	const struct kernel_config *options = kernel->options;
	bool is_asked_for =
		options->sample_rate ||
		((kernel->choice.wanted.count || options->has_wakeups) && kernel->tracefs);
	const struct perf_request request = {
		.pids = kernel->target.pids,
		.is_running = kernel->target.is_running,
		.wants_switches = kernel->choice.has_switches || options->has_wakeups,
		.wants_maps = options->sample_rate,
		.clock = kernel->target.clock,
		.ring_size = options->buffer_size
				     ?: is_asked_for ? LARGE_BUFFER
						     : SMALL_BUFFER,
	};

	if (!is_asked_for && !kernel->choice.has_switches && !kernel->choice.has_task_news)
		return;

	struct error *err = perf_events_open(&request, &kernel->perf);

	if (is_asked_for) {
		tell_gap(kernel, "there are no context switches, samples or events", err);
	} else if (err) {
		/* Nobody asked for these, so it is said once and not by every view. */
		log_notice("context switches are not recorded (--no-event silences this): %s",
			   err->message);
		error_free(err);
	}
}

static void start_sampling(struct kernel *kernel)
{
	uint64_t period = NS_PER_SECOND / kernel->options->sample_rate;
	struct error *refusal = perf_events_add_samples(kernel->perf, period, true);

	if (refusal && !tell_gap(kernel, "there are no samples",
				 perf_events_add_samples(kernel->perf, period, false)))
		return error_free(refusal);
	if (tell_gap(kernel, "time in the kernel is not sampled", refusal))
		load_symbols(kernel);
	catalog_add_fact(kernel->catalog, SAMPLE_PERIOD_FACT, "%" PRIu64, period);
	kernel->decoder = sample_decoder_new(kernel->catalog, kernel->symbols,
					     kernel->target.symbol_directory);
	if (kernel->target.is_running)
		vec_for_each(pid, kernel->target.pids)
			sample_decoder_adopt(kernel->decoder, (uint32_t)*pid);
}

static void start_graph(struct kernel *kernel)
{
	auto_cleanup(map_free) struct map threads = {};
	const struct graph_request request = { &threads, kernel->options->depth + 1,
					       kernel->target.clock,
					       kernel->options->buffer_size ?: LARGE_BUFFER };

	perf_list_threads(kernel->target.pids, &threads);
	if (!tell_gap(kernel, "the kernel's functions are not traced",
		      function_graph_open(kernel->tracefs, &request, &kernel->graph)))
		return;
	load_symbols(kernel);
	catalog_add_fact(kernel->catalog, KERNEL_DEPTH_FACT, "%u", kernel->options->depth);
}

static uint64_t namespace_shift(clockid_t clock)
{
	auto_free char *text = file_read_text(AT_FDCWD, "/proc/self/timens_offsets");
	char *at = text ? strstr(text, clock == CLOCK_BOOTTIME ? "boottime" : "monotonic") : NULL;

	if (!at || clock == CLOCK_REALTIME)
		return 0;

	uint64_t seconds = (uint64_t)strtoll(at + strcspn(at, " "), &at, 10);

	return seconds * NS_PER_SECOND + strtoull(at, NULL, 10);
}

void kernel_start(struct kernel *kernel, const struct kernel_target *target)
{
	kernel->target = *target;
	kernel->time_shift = namespace_shift(target->clock);
	open_tracefs(kernel);
	start_perf(kernel);
	if (target->is_running) /* to learn of its newest threads */
		kernel_catch_up(kernel, UINT64_MAX);
	if (kernel->perf && kernel->options->sample_rate)
		start_sampling(kernel);
	if (kernel->perf && kernel->tracefs) {
		kernel->sources =
			(struct event_sources){ &kernel->choice, kernel->catalog, kernel->notices,
						kernel->tracefs, .perf = kernel->perf };
		kernel->places_probes = kernel->choice.has_probes;
		if (kernel->choice.has_tracepoints)
			event_sources_add_tracepoints(&kernel->sources);
		if (kernel->options->has_wakeups &&
		    tell_gap(kernel, NO_WAKEUPS,
			     wakeups_open(kernel->tracefs, kernel->perf, &kernel->wakeups)))
			catalog_add_fact(kernel->catalog, WAKEUPS_FACT, "true");
	}
	if (kernel->tracefs && kernel->options->depth)
		start_graph(kernel);
}

bool kernel_takes_samples(const struct kernel *kernel)
{
	return kernel->decoder;
}

static bool is_listening(const struct kernel *kernel)
{
	return kernel->perf || kernel->graph;
}

void kernel_note_module(struct kernel *kernel, const struct module_file *module, uint32_t pid,
			uint32_t session)
{
	if (!is_listening(kernel))
		return;
	kernel_catch_up(kernel, UINT64_MAX);
	kernel_threads_get(&kernel->threads, pid, pid)->image.session = session;
	if (kernel->places_probes)
		event_sources_add_probes(&kernel->sources, module);
}

/* With the payload that has been made. */
static void post(struct kernel *kernel, const struct perf_record *record,
		 enum kernel_item_kind kind, uint32_t type)
{
	kernel_queue_add(&kernel_threads_get(&kernel->threads, record->pid, record->tid)->queue,
			 (struct kernel_item){ record->time + kernel->time_shift, kind, type,
					       .payload_size = (uint32_t)kernel->payload.count },
			 kernel->payload.items);
}

static void post_switch(struct kernel *kernel, const struct perf_record *record,
			enum kernel_item_kind kind, const char *name)
{
	if (!kernel->choice.has_switches)
		return;
	value_append(&kernel->payload, &(struct value){ VALUE_SIGNED, .is_hidden = true,
							.bits = record->cpu, .name = "cpu" });
	post(kernel, record, kind, catalog_event_id(kernel->catalog, name));
}

static void take_name(struct kernel *kernel, const struct perf_record *record)
{
	struct kernel_thread *thread =
		kernel_threads_get(&kernel->threads, record->pid, record->tid);

	strncpy(thread->identity.name, record->name, THREAD_NAME_SIZE);
	thread->has_ended = false; /* an exec in another thread ends the first, and takes its id */
	if (!kernel->choice.has_task_news)
		return;
	value_append(&kernel->payload,
		     &(struct value){ VALUE_STRING, .name = "comm", .data = record->name,
				      .data_size = strlen(record->name) });
	post(kernel, record, KERNEL_ITEM_NAME,
	     catalog_event_id(kernel->catalog, EVENT_NAME_TASK_NAME));
}

static void take_exit(struct kernel *kernel, const struct perf_record *record)
{
	kernel_threads_get(&kernel->threads, record->pid, record->tid)->has_ended = true;
	if (kernel->choice.has_task_news)
		post(kernel, record, KERNEL_ITEM_END,
		     catalog_event_id(kernel->catalog, EVENT_NAME_TASK_EXIT));
}

static void take_tracepoint(struct kernel *kernel, const struct perf_record *record)
{
	uint32_t type = event_sources_decode(&kernel->sources, record->data, &kernel->payload);

	if (type != NOT_STORED)
		post(kernel, record, KERNEL_ITEM_EVENT, type);
}

static void take_sample(struct kernel *kernel, const struct perf_record *record)
{
	if (!kernel->decoder)
		return;
	sample_decoder_decode(kernel->decoder, record, &kernel->payload);
	post(kernel, record, KERNEL_ITEM_EVENT,
	     catalog_event_id(kernel->catalog, EVENT_NAME_SAMPLE));
}

static void take_by_kind(struct kernel *kernel, const struct perf_record *record)
{
	kernel->payload.count = 0;
	if (kernel->decoder)
		sample_decoder_follow(kernel->decoder, record);
	switch (record->kind) {
	case PERF_SWITCH_IN:
		return post_switch(kernel, record, KERNEL_ITEM_SWITCH_IN, EVENT_NAME_SWITCH_IN);
	case PERF_SWITCH_OUT:
		return post_switch(kernel, record, KERNEL_ITEM_SWITCH_OUT, EVENT_NAME_SWITCH_OUT);
	case PERF_PREEMPTED:
		return post_switch(kernel, record, KERNEL_ITEM_SWITCH_OUT, EVENT_NAME_PREEMPTED);
	case PERF_FORK:
		return kernel_threads_add_child(&kernel->threads, record->pid, record->tid,
						(uint32_t)record->number);
	case PERF_RENAME:
	case PERF_EXEC:
		return take_name(kernel, record);
	case PERF_EXIT:
		return take_exit(kernel, record);
	case PERF_TRACEPOINT:
		return take_tracepoint(kernel, record);
	case PERF_SAMPLE:
		return take_sample(kernel, record);
	default:
		kernel->throttle_count += record->kind == PERF_THROTTLED;
	}
}

static void take_record(void *context, const struct perf_record *record)
{
	struct kernel *kernel = context;

	take_by_kind(kernel, record);
	kernel->payload.count = 0;

	const char *event =
		kernel->wakeups ? wakeups_follow(kernel->wakeups, record, &kernel->payload) : NULL;

	if (event)
		post(kernel, record,
		     record->kind == PERF_SWITCH_IN ? KERNEL_ITEM_WOKEN : KERNEL_ITEM_EVENT,
		     catalog_event_id(kernel->catalog, event));
}

static void take_step(void *context, const struct graph_step *step)
{
	struct kernel *kernel = context;
	struct named_code code = {};

	if (step->depth > kernel->options->depth)
		return;
	if (kernel->symbols)
		code = kernel_symbols_find(kernel->symbols, step->address);
	if (!code.symbol)
		code = (struct named_code){ MODULE_KERNEL, "", .start = step->address };
	kernel_queue_add(&kernel_threads_get(&kernel->threads, step->tid, step->tid)->queue,
			 (struct kernel_item){
				 step->time + kernel->time_shift,
				 step->is_return ? KERNEL_ITEM_RETURN : KERNEL_ITEM_CALL,
				 catalog_kernel_function(kernel->catalog, &code), step->depth,
				 .is_dispatcher = !step->depth && !strcmp(code.symbol, DISPATCHER),
				 .needs_dispatcher = step->depth == kernel->options->depth },
			 NULL);
}

void kernel_catch_up(struct kernel *kernel, uint64_t time)
{
	if (time <= kernel->horizon || !is_listening(kernel))
		return;
	kernel->horizon = clock_ns(kernel->target.clock);
	if (kernel->perf)
		perf_events_read(kernel->perf, kernel->horizon - kernel->time_shift, take_record,
				 kernel);
	if (kernel->graph)
		kernel->lost_step_count += function_graph_read(kernel->graph, take_step, kernel);
}

struct kernel_queue *kernel_claim(struct kernel *kernel, uint32_t pid, uint32_t tid)
{
	return is_listening(kernel) ? kernel_threads_claim(&kernel->threads, pid, tid) : NULL;
}

void kernel_give_back(struct kernel_queue *queue)
{
	if (queue)
		kernel_threads_give_back(queue);
}

void kernel_sweep(struct kernel *kernel, uint64_t time)
{
	kernel_catch_up(kernel, time);
	if (time < kernel->next_sweep)
		return;
	kernel->next_sweep = time + SWEEP_EVERY_NS;
	kernel_threads_sweep(&kernel->threads, time - MIN(time, CLAIM_WITHIN_NS));
}

static void close_sources(struct kernel *kernel)
{
	perf_events_close(take_pointer(kernel->perf));
	function_graph_close(take_pointer(kernel->graph));
	tracefs_close(take_pointer(kernel->tracefs));
}

static void tell_losses(struct kernel *kernel, struct perf_losses losses)
{
	uint64_t count = losses.count + kernel->lost_step_count;

	if (count)
		notices_gap(kernel->notices, count,
			    "%s%" PRIu64 " of the kernel's events are lost: raise --kernel-buffer",
			    losses.may_be_more ? "at least " : "", count);
	else if (losses.may_be_more)
		notices_gap(kernel->notices, 1,
			    "some of the kernel's events may be lost: raise --kernel-buffer");
}

void kernel_stop(struct kernel *kernel)
{
	kernel_catch_up(kernel, UINT64_MAX);

	struct perf_losses losses =
		kernel->perf ? perf_events_losses(kernel->perf) : (struct perf_losses){};

	close_sources(kernel);
	kernel_threads_finish(&kernel->threads);
	if (kernel->decoder)
		sample_decoder_store_lines(kernel->decoder);

	const char *advice = kernel->decoder ? sample_decoder_finish(kernel->decoder) : NULL;

	if (advice)
		notices_gap(kernel->notices, 1,
			    "many samples are in generated code that has no name; %s", advice);
	if (kernel->places_probes)
		event_choice_report_unmatched(&kernel->choice, false);
	tell_losses(kernel, losses);
	if (kernel->wakeups && wakeups_have_foreign_ids(kernel->wakeups))
		notices_gap(kernel->notices, 1, NO_WAKEUPS ": calltrail runs in a pid namespace");
	if (kernel->throttle_count)
		notices_gap(kernel->notices, kernel->throttle_count,
			    "samples are missing: the kernel held them back (see "
			    "kernel.perf_event_max_sample_rate); lower --sample");
}

void kernel_free(struct kernel *kernel)
{
	if (!kernel)
		return;
	close_sources(kernel);
	event_sources_free(&kernel->sources);
	wakeups_close(kernel->wakeups);
	sample_decoder_free(kernel->decoder);
	kernel_symbols_free(kernel->symbols);
	event_choice_free(&kernel->choice);
	vec_free(&kernel->payload);
	free(kernel);
}
