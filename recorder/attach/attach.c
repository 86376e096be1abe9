#include "recorder/attach/attach.h"

#include <inttypes.h>

#include "recorder/attach/go_threads.h"
#include "recorder/attach/initial_frames.h"
#include "recorder/attach/inject.h"
#include "recorder/attach/python_switch.h"
#include "recorder/attach/rewrite.h"
#include "recorder/attach/safe_thread.h"
#include "recorder/attach/static_start.h"
#include "recorder/hook_choice.h"
#include "utils/log.h"

#define MOST_TRIES 200
#define RETRY_AFTER_US 2000
#define OWN_LIMIT_MARGIN_NS (250 * NS_PER_MS)

struct patching {
	struct recorder *recorder;
	struct target *target;
	bool opens_trace;
	struct order_outcome prepared;
	struct initial_frames initial;
};

static struct error *give_up(const struct target *target, enum order_result last)
{
	if (last == ORDER_BUSY)
		return error_new("a thread of process %d is still at work for an earlier recorder; "
				 "try again later",
				 target->pid);
	return error_new("process %d keeps loading and unloading libraries; try again later",
			 target->pid);
}

/* The filters that a traced process has loaded are known through libmcount. */
static struct error *open_target(const struct recorder *recorder, struct target *target, pid_t pid)
{
	return target_open(target, pid, recorder_forbidden(recorder));
}

static void wait_and_work(struct recorder *recorder)
{
	usleep(RETRY_AFTER_US);
	recorder_work(recorder);
}

/* New threads have new stacks, and a map that is read in the pause would lengthen it. */
static struct error *halt_with_maps(struct target *target)
{
	struct error *err = halt_all(&target->halt);

	vec_for_each(thread, &target->halt.threads)
		if (!err && !target_stack_room(target, thread))
			return target_refresh(target);
	return err;
}

static struct image *image_of(const struct recorder *recorder, pid_t pid)
{
	for (size_t i = recorder->tracees.images.count; i--;)
		if (recorder->tracees.images.items[i]->host_pid == pid)
			return recorder->tracees.images.items[i];
	return NULL;
}

static void take_back(struct target *target, const struct order_outcome *outcome)
{
	auto_cleanup(order_outcome_free) struct order_outcome first = {};

	vec_for_each(change, &outcome->changes)
		if (!target->is_go || change->stage > STAGE_GUARD)
			vec_push(&first.changes, *change);
	rewrite_take_back(target, &first);
}

/* The taps that guard a Go program's other patches go last, once no thread is in those. */
static void take_back_guards(struct recorder *recorder, struct target *target,
			     const struct order_outcome *outcome)
{
	bool is_done = !outcome->changes.count;

	for (int tries = 0; !is_done && tries < MOST_TRIES; tries++) {
		wait_and_work(recorder);

		struct error *err = halt_all(&target->halt);

		is_done =
			err || go_threads_have_left_hooks(target, image_of(recorder, target->pid));
		if (is_done && !err)
			rewrite_take_back(target, outcome);
		log_debug("attach", 2, "Go's threads have %sleft the hooks", is_done ? "" : "not ");
		error_free(err);
		halt_release(&target->halt);
	}
	if (!is_done)
		log_notice("process %d keeps two of its patches, which trace nothing: its threads "
			   "stayed in code that needs them",
			   target->pid);
}

static struct error *revert(struct recorder *recorder, struct target *target, enum order_type type,
			    struct order_input input)
{
	enum order_result last = ORDER_FAILED;

	for (int tries = 0; tries < MOST_TRIES; tries++, wait_and_work(recorder)) {
		auto_cleanup(order_outcome_free) struct order_outcome outcome = {};
		uint64_t start = clock_ns(CLOCK_MONOTONIC);
		struct error *err = halt_with_maps(target);

		err = err
			      ?: order_give_halted(target, (struct order){ .type = type }, input,
						   &outcome);
		if (!err && outcome.result == ORDER_DONE)
			take_back(target, &outcome);
		halt_release(&target->halt);
		if (err || outcome.result == ORDER_DONE) {
			catalog_add_fact(&recorder->pipeline.catalog,
					 type == ORDER_UNPATCH ? "unpatch_pause_ns"
							       : "detach_pause_ns",
					 "%" PRIu64, clock_ns(CLOCK_MONOTONIC) - start);
			if (!err && target->is_go && type != ORDER_UNPATCH)
				take_back_guards(recorder, target, &outcome);
			return err;
		}
		last = outcome.result;
	}
	return give_up(target, last);
}

static struct error *withdraw(struct recorder *recorder, struct target *target,
			      enum order_type type)
{
	return revert(recorder, target, type, (struct order_input){});
}

static struct error *prepare(struct patching *patching)
{
	struct target *target = patching->target;
	struct halted_thread *thread;
	struct error *err = safe_thread_halt(target, 0, &thread);

	if (err)
		return err;

	struct remote_call remote = target_remote_call(target, thread, sizeof(struct order));

	keep_recorder_working(&remote.timeout, patching->recorder);
	err = remote_call_begin(&remote);
	err = err
		      ?: order_give(target, &remote, &(struct order){ .type = ORDER_PREPARE }, true,
				    &patching->prepared);
	remote_call_end(&remote);
	halt_release(&target->halt);
	if (!err && patching->prepared.result == ORDER_FAILED)
		return error_new("process %d has no memory left for the hooks", target->pid);
	return err;
}

/* A thread may as well run the copy of an instruction, whether or not the patch follows. */
static void ready_threads(struct patching *patching, const struct image *image,
			  const struct map *moves)
{
	struct target *target = patching->target;
	auto_vec struct bytes stack = {};

	vec_for_each(thread, &target->halt.threads) {
		target_read_stack(target, thread, &stack);

		/* libmcount notes a goroutine's frames when that makes its next call. */
		if (image && !target->is_go)
			initial_frames_add_thread(&patching->initial, target, image, thread,
						  &stack);
		rewrite_move_thread(target, thread, &stack, moves);
	}
}

/* An attached process ends its tracing by itself, if the recorder is not there to. */
static uint64_t own_limit(const struct recorder *recorder)
{
	if (!recorder->config->pids.count || !recorder->config->duration_ns)
		return 0;
	return recorder_time_left(recorder) + OWN_LIMIT_MARGIN_NS;
}

static struct error *write_while_halted(struct patching *patching, enum order_result *result)
{
	struct recorder *recorder = patching->recorder;
	struct target *target = patching->target;
	struct initial_frames *initial = &patching->initial;
	struct image *image = patching->opens_trace ? image_of(recorder, target->pid) : NULL;
	auto_cleanup(order_outcome_free) struct order_outcome begun = {};
	auto_cleanup(map_free) struct map moves = {};

	vec_for_each(move, &patching->prepared.moves)
		*map_insert(&moves, move->from) = move->to;

	uint64_t start = clock_ns(CLOCK_MONOTONIC);
	struct error *err = halt_with_maps(target);

	if (!err && target->is_go &&
	    !go_threads_allow_patching(target, image_of(recorder, target->pid), &moves)) {
		halt_release(&target->halt);
		*result = ORDER_TOO_EARLY;
		return NULL;
	}
	if (!err)
		ready_threads(patching, image, &moves);
	if (recorder->config->estimates_returns)
		vec_for_each(place, &initial->places)
			place->word = 0;
	err = err
		      ?: order_give_halted(
				 target,
				 (struct order){ ORDER_BEGIN, .duration_ns = own_limit(recorder) },
				 (struct order_input){ initial->places.items,
						       recorder->config->estimates_returns
							       ? 0
							       : initial->places.count,
						       sizeof(struct return_place) },
				 &begun);
	*result = begun.result;

	bool is_done = !err && begun.result == ORDER_DONE;

	/* Hooks know only of the calls that they have seen begin. */
	if (is_done && recorder->planner.modes.hides &&
	    initial_frames_have_action(initial, &recorder->pipeline.table,
				       ACTION_FILTER | ACTION_DEPTH))
		hook_choice_end_hiding(recorder);
	if (is_done)
		initial_frames_write_slots(initial, target);
	if (is_done && !rewrite_apply(target, &patching->prepared))
		err = error_errno("cannot write to the code of process %d", target->pid);

	uint64_t time = timebase_update(&recorder->tracees.timebase);

	halt_release(&target->halt);
	catalog_add_fact(&recorder->pipeline.catalog, "attach_pause_ns", "%" PRIu64,
			 clock_ns(CLOCK_MONOTONIC) - start);
	if (!err && is_done && image)
		initial_frames_store(initial, recorder, image, time);
	return err;
}

static struct error *patch(struct recorder *recorder, struct target *target, bool opens_trace)
{
	enum order_result last = ORDER_FAILED;

	for (int tries = 0; tries < MOST_TRIES; tries++, wait_and_work(recorder)) {
		struct patching patching = { recorder, target, opens_trace, .initial = {} };
		struct error *err = prepare(&patching) ?: target_refresh(target);

		last = patching.prepared.result;
		if (!err && last == ORDER_DONE)
			err = write_while_halted(&patching, &last);
		order_outcome_free(&patching.prepared);
		initial_frames_free(&patching.initial);
		if (err || last == ORDER_DONE)
			return err;
	}
	return give_up(target, last);
}

static struct error *join(struct recorder *recorder, struct target *target)
{
	enum order_result result = ORDER_FAILED;
	struct error *err = inject_runtime(target, recorder, &result);

	for (int tries = 1; !err && result == ORDER_BUSY && tries < MOST_TRIES; tries++) {
		wait_and_work(recorder);
		err = inject_runtime(target, recorder, &result);
	}
	if (!err && result == ORDER_LEAVE_FIRST)
		err = withdraw(recorder, target, ORDER_LEAVE)
			      ?: inject_runtime(target, recorder, &result);
	if (err || result == ORDER_DONE)
		return err;
	if (result == ORDER_BUSY)
		return give_up(target, result);
	if (result == ORDER_TAKEN)
		return error_new("process %d is being recorded already; end that recording first",
				 target->pid);
	return error_new(
		"process %d cannot reach the recorder: it is out of descriptors or memory, "
		"or in another network namespace on a kernel before 5.6",
		target->pid);
}

struct error *attach_process(struct recorder *recorder, pid_t pid)
{
	auto_cleanup(target_close) struct target target;
	struct error *err = open_target(recorder, &target, pid) ?: join(recorder, &target);

	if (err)
		return err;
	requests_plan_rehearsed(&recorder->requests);
	err = patch(recorder, &target, true);
	if (err)
		error_free(withdraw(recorder, &target, ORDER_LEAVE));
	else
		python_switch(recorder, &target);
	return err;
}

static void attach_starting(struct recorder *recorder, pid_t pid)
{
	auto_cleanup(target_close) struct target target;
	struct error *err = open_target(recorder, &target, pid);

	target.waiting_tid = pid;
	err = err ?: patch(recorder, &target, true);
	if (err)
		notices_gap(
			&recorder->notices, 1,
			"a process is not traced: it had threads before libmcount.so started, so "
			"it must be patched from outside: %s",
			err->message);
	else
		notices_gap(&recorder->notices, 1,
			    "the first calls of some threads are missing: they were running before "
			    "libmcount.so started");
	error_free(err);
}

static void patch_deferred_modules(struct recorder *recorder)
{
	auto_vec struct ids pids = {};

	notices_gap(&recorder->notices, 1,
		    "the first calls in a library may be missing: it was loaded while the recorder "
		    "was busy or stopped, and the process did not wait");
	vec_for_each(process, &recorder->tracees.processes)
		vec_push(&pids, traced_process_host_pid(*process));
	vec_for_each(pid, &pids) {
		auto_cleanup(target_close) struct target target;
		struct error *err = open_target(recorder, &target, *pid);

		if (!err && target.run_order)
			err = patch(recorder, &target, false);
		if (err && process_state(*pid) != 'X')
			notices_gap(&recorder->notices, 1, "a library is not traced: %s",
				    err->message);
		error_free(err);
	}
}

void attach_serve_requests(struct recorder *recorder)
{
	struct requests *requests = &recorder->requests;
	struct pool *pool = recorder->tracees.pool.header;

	if (shared_load(&pool->has_deferred_modules) &&
	    shared_exchange(&pool->has_deferred_modules, 0) && recorder->config->pids.count &&
	    recorder_time_left(recorder))
		patch_deferred_modules(recorder);
	while (requests->to_attach.count) {
		struct attach_request request =
			requests->to_attach.items[--requests->to_attach.count];

		if (request.type == REQUEST_EXEC) {
			static_start_serve(recorder, &request);
			continue;
		}
		attach_starting(recorder, request.pid);
		requests_resume(requests, request.block);
	}
}

/* Such a process has lost its memory some time before it is a zombie. */
static bool is_ending(const struct target *target, pid_t pid)
{
	return process_status_number(target->live_tid ?: pid, "VmSize") <= 0;
}

static void leave(struct recorder *recorder, pid_t pid)
{
	auto_cleanup(target_close) struct target target;
	struct error *err = open_target(recorder, &target, pid);

	if (!err && target.run_order) {
		python_switch(recorder, &target);
		err = withdraw(recorder, &target, ORDER_LEAVE);
	}
	if (err && !is_ending(&target, pid))
		log_notice("process %d keeps its patches, which are switched off: %s", pid,
			   err->message);
	error_free(err);
}

static struct error *unpatch_process(struct recorder *recorder, pid_t pid,
				     const struct function_ids *ids)
{
	auto_cleanup(target_close) struct target target;
	struct error *err = open_target(recorder, &target, pid);

	if (!err && target.run_order)
		err = revert(recorder, &target, ORDER_UNPATCH,
			     (struct order_input){ ids->items, ids->count, sizeof(*ids->items) });
	if (!err || !is_ending(&target, pid))
		return err;
	error_free(err);
	return NULL;
}

struct error *attach_unpatch(struct recorder *recorder, const struct function_ids *ids)
{
	auto_vec struct ids pids = {};
	struct error *err = NULL;

	vec_for_each(process, &recorder->tracees.processes)
		vec_push(&pids, traced_process_host_pid(*process));
	vec_for_each(pid, &pids)
		err = err ?: unpatch_process(recorder, *pid, ids);
	return err;
}

/* A process that has made no call yet is known only as an image. */
static pid_t next_to_leave(const struct recorder *recorder, const struct map *done)
{
	vec_for_each(image, &recorder->tracees.images)
		if (!(*image)->has_ended && !map_find(done, (uint64_t)(*image)->host_pid))
			return (*image)->host_pid;
	vec_for_each(process, &recorder->tracees.processes)
		if (!(*process)->has_foreign_ids && !map_find(done, (*process)->pid))
			return (pid_t)(*process)->pid;
	return 0;
}

/* Forks have the patches too. */
void attach_leave_all(struct recorder *recorder)
{
	auto_cleanup(map_free) struct map done = {};

	for (pid_t next; (next = next_to_leave(recorder, &done)); recorder_work(recorder)) {
		map_insert(&done, (uint64_t)next);
		leave(recorder, next);
	}
}

struct error *attach_replan(struct recorder *recorder, pid_t pid)
{
	auto_cleanup(target_close) struct target target;
	struct error *err = open_target(recorder, &target, pid);

	if (err)
		return err;
	if (!target.run_order)
		return error_new("process %d is not being traced", pid);
	planner_start_over(&recorder->planner, &recorder->files);
	err = withdraw(recorder, &target, ORDER_WITHDRAW);
	if (err)
		return err;

	uint64_t start = clock_ns(CLOCK_MONOTONIC);

	err = patch(recorder, &target, false);
	if (!err)
		python_switch(recorder, &target);
	notices_gap(&recorder->notices, 1,
		    "process %d ran untraced for %.1f ms, while it was patched anew", pid,
		    (double)(clock_ns(CLOCK_MONOTONIC) - start) / NS_PER_MS);
	return err;
}
