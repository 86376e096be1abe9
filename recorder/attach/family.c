#include "recorder/attach/family.h"

#include "recorder/attach/attach.h"
#include "recorder/attach/target.h"
#include "utils/log.h"

/* A process may fork between being listed and being patched, so the list is made again. */
#define MOST_LISTINGS 8

static bool has(const struct ids *pids, pid_t pid)
{
	vec_for_each(each, pids)
		if (*each == pid)
			return true;
	return false;
}

static void list(const struct recorder_config *config, bool with_descendants, struct ids *out)
{
	auto_vec struct ids all = {}, own = {};

	vec_for_each(pid, &config->pids) {
		vec_push(&all, *pid);
		if (with_descendants)
			process_list_descendants(*pid, &all);
	}
	vec_push(&own, getpid());
	if (with_descendants)
		process_list_descendants(getpid(), &own);
	vec_for_each(pid, &all)
		if (!has(out, *pid) && !has(&own, *pid))
			vec_push(out, *pid);
}

void family_list(const struct recorder_config *config, struct ids *out)
{
	list(config, config->takes_children, out);
}

static bool is_alive(pid_t pid)
{
	return process_status_number(pid, "VmSize") > 0;
}

/* One that was forked after its parent was patched is traced already. */
static struct error *attach_member(struct recorder *recorder, pid_t pid)
{
	const struct recorder_config *config = recorder->config;
	bool is_named = has(&config->pids, pid);

	if (shared_pool_is_mapped_by(&recorder->tracees.pool, pid))
		return NULL;

	struct error *err = is_named ? NULL : target_vet(pid, config->is_forced);

	err = err ?: attach_process(recorder, pid);
	if (!err || is_named)
		return err;
	if (is_alive(pid) && !shared_pool_is_mapped_by(&recorder->tracees.pool, pid))
		notices_gap(&recorder->notices, 1, "a child is not traced: %s", err->message);
	error_free(err);
	return NULL;
}

struct error *family_attach(struct recorder *recorder, size_t *count)
{
	auto_vec struct ids members = {};
	struct error *err = NULL;
	size_t next = 0;

	for (int listings = 0; !err && listings < MOST_LISTINGS; listings++) {
		family_list(recorder->config, &members);
		if (next == members.count)
			break;
		while (!err && next < members.count) {
			err = attach_member(recorder, members.items[next++]);
			attach_serve_requests(recorder);
		}
	}
	*count = recorder->tracees.image_count;
	return err;
}

bool family_lives(const struct ids *pids)
{
	vec_for_each(pid, pids)
		if (process_status_number(*pid, "Threads") > 1 || is_alive(*pid))
			return true;
	return false;
}

void family_suggest_children(const struct recorder *recorder)
{
	const struct recorder_config *config = recorder->config;
	auto_vec struct ids members = {};
	size_t count = 0;

	if (config->takes_children)
		return;
	list(config, true, &members);
	vec_for_each(pid, &members)
		count += !has(&config->pids, *pid) && is_alive(*pid) &&
			 !shared_pool_is_mapped_by(&recorder->tracees.pool, *pid);
	if (count)
		log_notice("%zu child process%s already running, and %s not traced; --children "
			   "attaches to %s too",
			   count, count == 1 ? " was" : "es were", count == 1 ? "is" : "are",
			   count == 1 ? "it" : "them");
}
