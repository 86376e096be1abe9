#include "views/export/flows.h"

#include "views/text/causes/wait_text.h"

struct flow_finder {
	struct export_job *job;
	const struct wait_findings *findings;
	flow_visitor *visit;
	void *context;
	uint64_t count;
};

static void take_wait(void *context, const struct ended_wait *wait)
{
	struct flow_finder *finder = context;
	const struct export_job *job = finder->job;

	if (wait->waker.task == NO_TASK || !wait->waker.is_selected || !wait->is_in_call ||
	    wait->waker.function == NO_FUNCTION || (job->walk.until && wait->end > job->walk.until))
		return;

	const char *name = wait->lock == NO_LOCK
				   ? "scheduler"
				   : lock_kind_name(finder->findings->locks.items[wait->lock].kind);

	/* A sleep has ended at its own time, while a lock's function is still running. */
	uint64_t end = MAX(wait->end - (wait->lock == NO_LOCK), wait->waker.time);

	finder->visit(finder->context,
		      &(struct flow_end){ ++finder->count, wait->waker.time,
					  recording_task(job->recording, wait->waker.task), name,
					  true });
	finder->visit(finder->context,
		      &(struct flow_end){ finder->count, end,
					  recording_task(job->recording, wait->task), name,
					  false });
	output_flush_if_full(&finder->job->output);
}

void flows_visit(struct export_job *job, flow_visitor *visit, void *context)
{
	struct wait_findings findings;
	struct flow_finder finder = { job, &findings, visit, .context = context };
	struct walk_options options = job->walk;

	if (options.no_events || options.of_samples || !sync_stream_has_events(job->recording))
		return;
	options.losses = NULL;
	waits_follow(job->recording, &options,
		     (struct wait_search){ take_wait, .context = &finder }, &findings);
	wait_findings_free(&findings);
}
