#include "recorder/supervise.h"

#include <signal.h>
#include <sys/wait.h>

#include "recorder/attach/attach.h"
#include "recorder/attach/family.h"
#include "recorder/control/control.h"
#include "recorder/events/rounds.h"
#include "recorder/launch/signal_witness.h"
#include "recorder/launch/signals.h"
#include "recorder/overhead_review.h"
#include "utils/log.h"

/* Whoever signals a whole service, one process after another, has finished by then. */
#define FORWARD_AFTER_NS (200 * NS_PER_MS)
#define PATIENCE_NS NS_PER_SECOND
#define LOOK_AGAIN_NS NS_PER_MS
#define WATCH_FILES_NS (100 * NS_PER_MS)

static uint64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

/* An attached process is left instead, and its recording never claims to cover a whole run. */
static void stop_if_time_is_up(struct recorder *recorder)
{
	if (recorder->config->pids.count || recorder_time_left(recorder) ||
	    !recorder_has_tracees(recorder))
		return;
	recorder_end_tracing(recorder);
	notices_gap(&recorder->notices, 1, "later calls are missing: --duration ended the tracing");
}

static void watch_files(struct recorder *recorder)
{
	const struct tracees *tracees = &recorder->tracees;
	auto_vec struct ids users = {};

	if (!recorder->inherited.watches_errors || tracees->now < recorder->next_file_check)
		return;
	recorder->next_file_check = tracees->now + WATCH_FILES_NS;
	if (recorder->child)
		vec_push(&users, recorder->child);
	vec_for_each(process, &tracees->processes)
		vec_push(&users, traced_process_host_pid(*process));
	inherited_files_watch(&recorder->inherited, &users);
}

static void work(struct recorder *recorder)
{
	recorder_work(recorder);
	attach_serve_requests(recorder);
	overhead_review(recorder);
	control_serve(recorder);
	stop_if_time_is_up(recorder);
	watch_files(recorder);
}

/* Processes that outlive the program, such as a daemon. */
static void await_the_rest(struct recorder *recorder, bool was_interrupted)
{
	uint64_t start = now_ns();
	bool has_told = false;

	while (recorder_has_tracees(recorder) && !signals_take_interruption().number) {
		bool is_late =
			now_ns() - start > (was_interrupted ? FORWARD_AFTER_NS : PATIENCE_NS);

		if (is_late && was_interrupted)
			break;
		if (is_late && !has_told)
			log_notice(
				"waiting for processes that the program has left running; Ctrl-C "
				"ends the recording and lets them go on");
		has_told |= is_late;
		recorder_rest(recorder, is_late ? UINT64_MAX : LOOK_AGAIN_NS);
		work(recorder);
	}
}

void supervise_child(struct recorder *recorder, pid_t child, struct run_outcome *outcome)
{
	uint64_t start = recorder->supervised_since = now_ns(), forward_at = 0;
	bool was_interrupted = false;
	int to_forward = 0;
	struct signal_witness witness;

	recorder->child = child;
	signal_witness_start(&witness, child);
	for (;; recorder_rest(recorder, UINT64_MAX)) {
		work(recorder);

		bool has_ended = signals_take_news(NEWS_CHILD) &&
				 wait4(child, &outcome->wait_status, WNOHANG, &outcome->usage);
		struct interruption interruption = signals_take_interruption();

		was_interrupted |= interruption.number;
		if (has_ended)
			break;
		if (interruption.number && !interruption.is_from_terminal) {
			to_forward = interruption.number;
			forward_at = now_ns() + FORWARD_AFTER_NS;
		}
		if (to_forward && now_ns() >= forward_at) {
			if (!signal_witness_take(&witness, to_forward))
				kill(child, to_forward);
			to_forward = 0;
		}
		if (interruption.is_from_terminal)
			signal_witness_take(&witness, interruption.number);
		if (!to_forward)
			signal_witness_follow(&witness);
	}
	drain_all(&recorder->tracees);
	process_log_end(&recorder->tracees.process_log, (uint32_t)child, outcome->wait_status,
			recorder->tracees.now);
	recorder->child = 0;
	signal_witness_stop(&witness);
	outcome->has_status = outcome->has_usage = true;
	outcome->elapsed_ns = now_ns() - start;
	await_the_rest(recorder, was_interrupted);
}

void supervise_non_child(struct recorder *recorder, pid_t program, struct run_outcome *outcome)
{
	struct requests *requests = &recorder->requests;
	const struct tracees *tracees = &recorder->tracees;
	uint64_t start = recorder->supervised_since = now_ns();

	requests->leaver = (uint32_t)program;
	for (;; recorder_rest(recorder, UINT64_MAX)) {
		work(recorder);
		if (requests->leaving_block ||
		    (tracees->image_count ? !recorder_has_tracees(recorder) : kill(program, 0)))
			break;
	}
	outcome->has_status = requests->leaving_block;
	outcome->wait_status = W_EXITCODE(requests->leaving_status, 0);
	outcome->elapsed_ns = now_ns() - start;

	/* If it is the last, it waits, so that the recording is whole when its parent goes on. */
	drain_all(&recorder->tracees);
	if (tracees->processes.count > 1 ||
	    (tracees->fork_count && shared_pool_has_other_user(&tracees->pool, program))) {
		requests_dismiss(requests);
		await_the_rest(recorder, false);
	}
}

/* What the process does while it is being left is the tracer's doing, and is not read. */
void supervise_attached(struct recorder *recorder, const struct ids *sampled,
			struct run_outcome *outcome)
{
	struct tracees *tracees = &recorder->tracees;
	uint64_t start = recorder->supervised_since = now_ns();
	uint64_t duration = recorder->config->duration_ns;

	if (duration && !tracees->timebase.is_untimed)
		tracees->deadline = timebase_update(&tracees->timebase) + duration;
	for (;; recorder_rest(recorder, recorder_time_left(recorder))) {
		work(recorder);
		if (!recorder_time_left(recorder) || signals_take_interruption().number ||
		    (recorder->quiet_rounds && !recorder_has_tracees(recorder) &&
		     (shared_load(&tracees->pool.header->stopped) || !family_lives(sampled))))
			break;
	}
	if (!tracees->timebase.is_untimed)
		tracees->deadline = MIN(tracees->deadline, timebase_update(&tracees->timebase));
	recorder_end_tracing(recorder);
	outcome->elapsed_ns = MIN(now_ns() - start, duration ?: UINT64_MAX);
}
