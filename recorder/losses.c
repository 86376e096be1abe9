#include "recorder/losses.h"

#include <inttypes.h>

#include "binary/process/filters.h"
#include "trace/call_cost.h"
#include "wire/sandbox.h"

/* Most refusals cost nothing, so they are named only as the likely cause of a loss. */
static void tell_of_sandbox(const struct tracees *tracees)
{
	const struct pool *pool = tracees->pool.header;
	auto_free char *names = filters_name_uses(pool->refused & sandbox_needed(NEEDED_TO_TRACE));

	if (*names &&
	    (pool->counters[COUNT_LOST_EVENTS] || pool->counters[COUNT_CALLS_WITHOUT_SLOT] ||
	     pool->counters[COUNT_UNFIT_PROCESSES] || tracees->has_unpatched_modules))
		notices_gap(tracees->notices, 1,
			    "the program's seccomp filter might kill it for %s, so calltrail did "
			    "without",
			    names);
}

void losses_tell(const struct tracees *tracees)
{
	const uint64_t *counters = tracees->pool.header->counters;
	struct notices *notices = tracees->notices;

	if (counters[COUNT_LOST_EVENTS])
		notices_gap(notices, counters[COUNT_LOST_EVENTS],
			    "%" PRIu64 " events are lost: there was no memory for them",
			    counters[COUNT_LOST_EVENTS]);
	if (counters[COUNT_DROPPED_EVENTS])
		notices_gap(notices, counters[COUNT_DROPPED_EVENTS],
			    "%" PRIu64
			    " events are lost: the recorder was stopped or too slow, and an "
			    "attached process does not wait for it",
			    counters[COUNT_DROPPED_EVENTS]);
	if (counters[COUNT_WAITED_NS])
		catalog_add_fact(notices->catalog, WAITED_FACT, "%" PRIu64,
				 counters[COUNT_WAITED_NS]);
	if (counters[COUNT_CLOCKLESS_PROCESSES])
		notices_gap(
			notices, 1,
			"later calls are missing: the program forbade reading the clock, by strict "
			"seccomp or PR_SET_TSC, so its tracing ended there");
	tell_of_sandbox(tracees);
	if (counters[COUNT_CALLS_WITHOUT_SLOT])
		notices_gap(notices, counters[COUNT_CALLS_WITHOUT_SLOT],
			    "the ends of %" PRIu64
			    " calls are estimated: there were no return slots "
			    "for their call sites",
			    counters[COUNT_CALLS_WITHOUT_SLOT]);
	if (counters[COUNT_SHARED_THREAD_POINTERS])
		notices_gap(
			notices, counters[COUNT_SHARED_THREAD_POINTERS],
			"some calls may be shown in the wrong thread, or be missing: the program "
			"made threads that share their thread-local storage");
	if (counters[COUNT_UNFIT_PROCESSES])
		notices_gap(
			notices, counters[COUNT_UNFIT_PROCESSES],
			"a process is not traced: madvise(MADV_WIPEONFORK) is not permitted, or "
			"the kernel is older than Linux 4.14");
	if (counters[COUNT_LATE_STARTS])
		notices_gap(
			notices, counters[COUNT_LATE_STARTS],
			"calls made by the constructors of libraries are missing: a library with "
			"-z initfirst made them run before libmcount.so");
	if (tracees->nonsense_count)
		notices_gap(notices, tracees->nonsense_count,
			    "%" PRIu64 " events made no sense: the program wrote over the tracer's "
			    "memory",
			    tracees->nonsense_count);
}
