#include "recorder/attach/python_switch.h"

#include "recorder/attach/safe_thread.h"

#define LONGEST_WAIT_NS NS_PER_SECOND

static bool has_python(const struct recorder *recorder, pid_t pid)
{
	vec_for_each(image, &recorder->tracees.images)
		if ((*image)->host_pid == pid && python_of_image(*image))
			return true;
	vec_for_each(process, &recorder->tracees.processes)
		if (traced_process_host_pid(*process) == pid && python_of_image((*process)->image))
			return true;
	return false;
}

/* Starting a thread may change errno, and takes locks of libc's. */
static struct error *give_order(struct recorder *recorder, struct target *target,
				struct order_outcome *outcome)
{
	struct halted_thread *thread;
	struct error *err = safe_thread_halt(target, 0, &thread);

	if (err)
		return err;

	struct remote_call remote = target_remote_call(target, thread, sizeof(struct order));
	uint64_t errno_place = 0;
	int own_errno;

	keep_recorder_working(&remote.timeout, recorder);
	err = remote_call_begin(&remote);
	err = err
		      ?: remote_call_run(&remote, &errno_place,
					 target_libc_function(target, "__errno_location"), 0);
	if (!err && process_read(target->halt.memory, errno_place, &own_errno, sizeof(own_errno))) {
		err = order_give(target, &remote, &(struct order){ .type = ORDER_PYTHON }, false,
				 outcome);
		process_write(target->halt.memory, errno_place, &own_errno, sizeof(own_errno));
	}
	remote_call_end(&remote);
	halt_release(&target->halt);
	return err;
}

void python_switch(struct recorder *recorder, struct target *target)
{
	struct pool *pool = recorder->tracees.pool.header;
	auto_cleanup(order_outcome_free) struct order_outcome outcome = {};
	uint32_t before = shared_load(&pool->python_switches);
	bool switches_on = !shared_load(&pool->stopped);

	if (!has_python(recorder, target->pid))
		return;

	/* After a failure to remove them, the hooks do that themselves at the next call. */
	struct error *err = give_order(recorder, target, &outcome);

	if (err && switches_on)
		notices_gap(&recorder->notices, 1, "Python calls may be missing: %s", err->message);
	error_free(err);
	for (uint64_t end = clock_ns(CLOCK_MONOTONIC) + LONGEST_WAIT_NS;
	     outcome.result == ORDER_DONE && shared_load(&pool->python_switches) == before;
	     recorder_rest(recorder, NS_PER_MS)) {
		recorder_work(recorder);
		if (clock_ns(CLOCK_MONOTONIC) < end)
			continue;
		if (switches_on)
			notices_gap(
				&recorder->notices, 1,
				"Python's frames are missing at first: native code held the GIL");
		break;
	}
}
