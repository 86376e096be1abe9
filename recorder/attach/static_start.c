#include "recorder/attach/static_start.h"

#include "recorder/attach/inject.h"
#include "utils/log.h"

#define LONGEST_EXEC_NS (5 * NS_PER_SECOND)

static struct error *start(struct recorder *recorder, pid_t pid)
{
	auto_cleanup(target_close) struct target target;
	struct error *err = target_open(&target, pid, recorder_forbidden(recorder));

	halt_adopt(&target.halt, pid);
	if (err || !target.halt.threads.count || !target.halt.threads.items->has_stopped)
		return err;

	/* The file may have changed since it was looked at. */
	return target.program.dynamic || target.can_dlopen ? NULL
							   : inject_at_start(&target, recorder);
}

void static_start_finish(struct recorder *recorder, struct exec_watch *watch)
{
	struct halt_timeout timeout = { .ns = LONGEST_EXEC_NS };
	auto_cleanup(program_free) struct program program = {};
	pid_t pid = watch->halt.pid;

	keep_recorder_working(&timeout, recorder);
	if (!exec_watch_await(watch, &timeout))
		return;
	error_free(target_identify(pid, &program));

	struct error *err = start(recorder, pid);

	if (err && program.path)
		notices_gap(&recorder->notices, 1, "%s ran untraced: %s", program.path,
			    err->message);
	error_free(err);
}

/* The program says which thread it is, in its own namespace, and could name any. */
static pid_t find_thread(const struct recorder *recorder, const struct attach_request *request)
{
	const struct shared_pool *pool = &recorder->tracees.pool;
	auto_vec struct ids pids = {}, tids = {};

	if (!request->has_foreign_ids)
		return shared_pool_is_mapped_by(pool, request->tid) ? request->tid : 0;
	file_list_numbers("/proc", &pids);
	vec_for_each(pid, &pids)
		if (process_status_number(*pid, "NSpid") == request->own_pid && *pid != getpid() &&
		    shared_pool_is_mapped_by(pool, *pid))
			process_list_threads(*pid, &tids);
	vec_for_each(tid, &tids)
		if (process_status_number(*tid, "NSpid") == request->tid)
			return *tid;
	return 0;
}

void static_start_serve(struct recorder *recorder, const struct attach_request *request)
{
	pid_t tid = find_thread(recorder, request);
	struct exec_watch watch = {};
	struct error *err =
		tid ? exec_watch_begin(&watch, (pid_t)process_status_number(tid, "Tgid"), tid)
		    : error_new("there is no such thread");

	if (err)
		log_debug("exec", 1, "%s", err->message);
	requests_answer_exec(&recorder->requests, request->block, !err);
	if (!err)
		static_start_finish(recorder, &watch);
	error_free(err);
}
