#include "analysis/causes/waits.h"

#include "trace/process.h"
#include "utils/clock.h"

/* A request that took so long has waited, if there may be a holder that was not seen. */
#define LONGEST_FREE_REQUEST_NS (100 * NS_PER_US)

struct hold {
	uint64_t since, charged;
	struct code_point point;
	uint32_t task;
	uint32_t levels; /* of a recursive lock */
	bool is_shared, is_selected;
};

struct waiter {
	struct sync_step request;
	struct sync_step signal; /* that is meant for it; its time may be 0 */
	bool is_contended;
};

/* What changes, beside each lock_row. */
struct lock_state {
	VEC(struct hold) holds;
	VEC(struct waiter) waiters;
	struct sync_step release;   /* the last one that anybody was waiting for */
	struct code_point released; /* where that one had been taken */
	bool is_hold_unseen;        /* or `released` is only the place of the release */
	uint32_t last_releaser;     /* a task, from 1 */
	uint64_t charged_until;
	uint64_t unclaimed; /* time waited since then, with no holder in sight */
};

struct thread_state {
	uint32_t awaited[2]; /* a lock with holders, and one without; from 1 */
};

struct follower {
	const struct recording *recording;
	struct wait_search search;
	struct wait_findings *findings;
	VEC(struct lock_state) states;
	struct thread_state *threads;      /* by task */
	struct map living, by_origin;      /* locks, from 1 */
	struct map users, users_by_points; /* from 1 */
	struct map sites;                  /* by a code_point */
	struct map wakings;                /* by the tid to wake: a sync_step */
};

static inline uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

static inline uint64_t pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

static struct code_point point_of(const struct sync_step *step)
{
	return (struct code_point){ step->path,
				    step->action == SYNC_WOKEN ? NO_PLACE : step->place };
}

static struct code_site site_of(struct follower *follower, const struct sync_step *step)
{
	struct code_point point = point_of(step);
	const uint64_t *known = map_find(&follower->sites, pair(point.path, point.place));
	struct code_site site =
		known ? (struct code_site){ *known >> 32, (uint32_t)*known }
		      : code_site_spanning(follower->recording, &follower->findings->stream, point,
					   point);

	if (!known)
		*map_insert(&follower->sites, pair(point.path, point.place)) =
			pair(site.function, site.place);
	return site;
}

static struct lock_user *user_of(struct follower *follower, uint32_t lock, bool waits,
				 struct code_point first, struct code_point last)
{
	struct wait_findings *findings = follower->findings;
	uint64_t role = mix(1, pair(lock, waits));
	uint64_t *id =
		map_insert(&follower->users_by_points, mix(mix(role, pair(first.path, first.place)),
							   pair(last.path, last.place)));

	if (!*id) {
		struct code_site site =
			code_site_spanning(follower->recording, &findings->stream, first, last);
		uint64_t *user =
			map_insert(&follower->users, mix(role, pair(site.function, site.place)));

		if (!*user) {
			vec_push(&findings->users, { .site = site, .lock = lock, .waits = waits });
			*user = findings->users.count;
		}
		*id = *user;
	}
	return &findings->users.items[*id - 1];
}

static uint64_t key_of(const struct follower *follower, const struct sync_step *step)
{
	const struct task *task = recording_task(follower->recording, step->task);
	enum lock_kind kind = step->kind == LOCK_FOR_WRITING ? LOCK_FOR_READING : step->kind;

	return mix(mix(kind + 1, step->object),
		   step->is_shared ? 0 : pair(task->session, task->pid));
}

/* A lock that is made anew in the same memory, and first taken in the same place, keeps its row. */
static uint32_t lock_of(struct follower *follower, const struct sync_step *step)
{
	struct wait_findings *findings = follower->findings;
	uint64_t key = key_of(follower, step), *id = map_insert(&follower->living, key);

	if (!*id) {
		struct code_site site = site_of(follower, step);
		uint64_t *row =
			map_insert(&follower->by_origin, mix(key, pair(site.function, site.place)));

		if (!*row) {
			vec_push(&findings->locks,
				 { step->object, .first_site = site, .task = step->task,
				   .kind = step->kind, .is_shared = step->is_shared });
			*row = findings->locks.count;
			vec_resize(&follower->states, findings->locks.count);
		}
		*id = *row;
	}
	return (uint32_t)*id - 1;
}

static bool conflicts(const struct hold *hold, const struct sync_step *request)
{
	return hold->task != request->task &&
	       !(hold->is_shared && request->kind == LOCK_FOR_READING);
}

/* To be called before the holders or the waiters change. */
static void charge_until(struct lock_state *state, uint64_t time)
{
	uint64_t length = time - MIN(state->charged_until, time), waited = 0;

	state->charged_until += length;
	vec_for_each(waiter, &state->waiters) {
		/* Holders are all of one kind, and the waiter may be one of them. */
		for (size_t i = 0; i < MIN(state->holds.count, 2); i++)
			waiter->is_contended |= conflicts(&state->holds.items[i], &waiter->request);
		waited +=
			waiter->request.is_selected && (waiter->is_contended || !state->holds.count)
				? length
				: 0;
	}
	if (!state->holds.count)
		state->unclaimed += waited;
	vec_for_each(hold, &state->holds)
		hold->charged += waited / state->holds.count;
}

static struct lock_user *end_hold(struct follower *follower, uint32_t lock, struct hold *hold,
				  struct code_point last, uint64_t time)
{
	struct lock_state *state = &follower->states.items[lock];
	struct lock_user *user = NULL;

	if (hold->is_selected)
		duration_sum_add(&follower->findings->locks.items[lock].holds, time - hold->since);
	if (hold->is_selected || hold->charged) {
		user = user_of(follower, lock, false, hold->point, last);
		user->charged += hold->charged;
		duration_sum_add(&user->times, time - hold->since);
	}
	*hold = state->holds.items[--state->holds.count];
	return user;
}

static void name_waker(struct follower *follower, const struct sync_step *step,
		       struct ended_wait *wait)
{
	wait->waker.kind = WAKER_CALL;
	wait->waker.tid = recording_task(follower->recording, step->task)->tid;
	wait->waker.task = step->task;
	wait->waker.time = step->time;
	wait->waker.site = site_of(follower, step);
	wait->waker.function = step->path
				       ? follower->findings->stream.paths.items[step->path].function
				       : NO_FUNCTION;
	wait->waker.call_time = step->call_time;
	wait->waker.is_selected = step->is_selected;
}

static struct ended_wait begin_wait(struct follower *follower, const struct sync_step *step,
				    uint64_t start, uint64_t end, uint32_t lock)
{
	struct ended_wait wait = { start,
				   end,
				   step->task,
				   lock,
				   site_of(follower, step),
				   step->path,
				   .waker = { .name = "", .task = NO_TASK } };

	wait.waker.site = wait.waker.holder = NO_SITE;
	return wait;
}

/* pthread_cond_signal() need not wake the thread that has waited longest. */
static void take_over_signal(struct lock_state *state, struct waiter *woken)
{
	vec_for_each(other, &state->waiters) {
		if (!woken->signal.time && other->signal.action == LOCK_SIGNAL &&
		    other->signal.time >= woken->request.time) {
			woken->signal = other->signal;
			other->signal = (struct sync_step){};
		}
	}
}

static struct lock_user *count_wait(struct follower *follower, uint32_t lock,
				    const struct sync_step *request, uint64_t end)
{
	struct lock_user *user =
		user_of(follower, lock, true, point_of(request), point_of(request));

	duration_sum_add(&follower->findings->locks.items[lock].waits, end - request->time);
	duration_sum_add(&user->times, end - request->time);
	return user;
}

static void tell_wait(struct follower *follower, uint32_t lock, const struct waiter *waiter,
		      const struct sync_step *end)
{
	struct ended_wait wait =
		begin_wait(follower, &waiter->request, waiter->request.time, end->time, lock);

	if (end->action == LOCK_GIVE_UP)
		wait.waker.kind = WAKER_TIMEOUT;
	else if (waiter->signal.time)
		name_waker(follower, &waiter->signal, &wait);
	wait.waker.is_hold_unseen =
		waiter->signal.time && follower->states.items[lock].is_hold_unseen;
	if (waiter->signal.time && waiter->signal.action == LOCK_RELEASE)
		wait.waker.holder =
			user_of(follower, lock, false, follower->states.items[lock].released,
				point_of(&waiter->signal))
				->site;
	follower->search.visit(follower->search.context, &wait);
}

/* False if the thread has made no request. */
static bool remove_waiter(struct follower *follower, uint32_t lock, uint32_t task,
			  struct waiter *out)
{
	struct lock_state *state = &follower->states.items[lock];

	vec_for_each(waiter, &state->waiters) {
		if (waiter->request.task != task)
			continue;
		*out = *waiter;
		memmove(waiter, waiter + 1,
			(size_t)(&vec_last(&state->waiters) - waiter) * sizeof(*waiter));
		state->waiters.count--;
		follower->threads[task].awaited[!lock_has_holders(out->request.kind)] = 0;
		return true;
	}
	return false;
}

/* If not, a slow request was only pre-empted. A release is written down before it takes effect. */
static bool may_have_unseen_holder(const struct lock_state *state, const struct sync_step *end)
{
	return end->is_shared || end->action == LOCK_GIVE_UP || !lock_has_holders(end->kind) ||
	       (state->last_releaser && state->last_releaser != end->task + 1);
}

/* Returns whether the request is selected. */
static bool end_request(struct follower *follower, uint32_t lock, const struct sync_step *step)
{
	struct lock_state *state = &follower->states.items[lock];
	struct waiter waiter;

	if (!remove_waiter(follower, lock, step->task, &waiter))
		return step->is_selected;

	uint64_t length = step->time - waiter.request.time;

	if (step->action == LOCK_GIVE_UP)
		waiter.signal = (struct sync_step){};
	else if (!lock_has_holders(step->kind))
		take_over_signal(state, &waiter);
	else if (state->release.time >= waiter.request.time && state->release.task != step->task)
		waiter.signal = state->release;

	bool has_waited =
		waiter.is_contended || step->kind == LOCK_CONDITION ||
		(waiter.signal.time && step->kind != LOCK_FOR_READING) ||
		(length >= LONGEST_FREE_REQUEST_NS && may_have_unseen_holder(state, step));

	if (!has_waited || !waiter.request.is_selected)
		return waiter.request.is_selected;
	count_wait(follower, lock, &waiter.request, step->time);
	if (!lock_has_holders(step->kind) && waiter.signal.time) {
		struct lock_user *waker = user_of(follower, lock, false, point_of(&waiter.signal),
						  point_of(&waiter.signal));

		waker->charged += length;
		waker->times.count++;
	}
	if (follower->search.visit)
		tell_wait(follower, lock, &waiter, step);
	return true;
}

/* An earlier request that never ended was cancelled, or left by a jump. */
static void take_request(struct follower *follower, uint32_t lock, const struct sync_step *step)
{
	uint32_t *awaited = &follower->threads[step->task].awaited[!lock_has_holders(step->kind)];
	struct lock_state *state = &follower->states.items[lock];
	struct waiter abandoned;

	if (*awaited)
		remove_waiter(follower, *awaited - 1, step->task, &abandoned);
	*awaited = lock + 1;
	if (!state->waiters.count)
		state->unclaimed = 0;
	vec_push(&state->waiters, { .request = *step });
}

static struct hold *hold_of(const struct lock_state *state, uint32_t task)
{
	vec_for_each(hold, &state->holds)
		if (hold->task == task)
			return hold;
	return NULL;
}

static void take_acquisition(struct follower *follower, uint32_t lock, const struct sync_step *step)
{
	struct lock_state *state = &follower->states.items[lock];
	bool is_selected = end_request(follower, lock, step);
	struct hold *own = hold_of(state, step->task);

	if (!lock_has_holders(step->kind))
		return;
	state->unclaimed = 0;
	if (own) {
		own->levels++;
		return;
	}

	/* Their release was not seen, as when a holder dies. */
	while (state->holds.count && conflicts(state->holds.items, step))
		end_hold(follower, lock, state->holds.items, state->holds.items->point, step->time);
	vec_push(&state->holds, { step->time, 0, point_of(step), step->task, 1,
				  step->kind == LOCK_FOR_READING, is_selected });
}

static void take_release(struct follower *follower, uint32_t lock, const struct sync_step *step)
{
	struct lock_state *state = &follower->states.items[lock];
	struct hold *hold = hold_of(state, step->task);

	if (hold && --hold->levels)
		return;
	state->last_releaser = step->task + 1;
	if (state->waiters.count) {
		state->release = *step;
		state->is_hold_unseen = !hold;
		state->released = hold ? hold->point : point_of(step);
	}
	if (hold) {
		end_hold(follower, lock, hold, point_of(step), step->time);
	} else if (state->unclaimed && !state->holds.count && step->kind != LOCK_SPIN) {
		/* It took the lock before the recording began. */
		user_of(follower, lock, false, point_of(step), point_of(step))->charged +=
			state->unclaimed;
	}
	state->unclaimed = 0;
}

static void take_signal(struct follower *follower, uint32_t lock, const struct sync_step *step)
{
	follower->findings->locks.items[lock].signal_count += step->is_selected;
	vec_for_each(waiter, &follower->states.items[lock].waiters) {
		if (waiter->signal.time)
			continue;
		waiter->signal = *step;
		if (step->action == LOCK_SIGNAL)
			return;
	}
}

static void take_waking(struct follower *follower, const struct sync_step *step)
{
	uint64_t *last = map_insert(&follower->wakings, step->object);

	*last = *last ?: (uint64_t)xmalloc(sizeof(*step));
	*(struct sync_step *)*last = *step;
}

/* A sleep within a request for a lock is told of as that. */
static void take_woken(struct follower *follower, const struct sync_step *step)
{
	const struct task *task = recording_task(follower->recording, step->task);
	const struct thread_state *thread = &follower->threads[step->task];

	if (!follower->search.visit || !step->is_selected || thread->awaited[0] ||
	    thread->awaited[1] || step->slept_at < task->start_time)
		return;

	struct ended_wait wait = begin_wait(follower, step, step->slept_at, step->time, NO_LOCK);
	const uint64_t *found = map_find(&follower->wakings, task->tid);
	const uint64_t *name = map_find(&follower->findings->stream.waker_names, step->waker);
	const struct sync_step *waking = found ? (const struct sync_step *)*found : NULL;

	if (step->kind == WAKE_UNSEEN) {
		wait.waker.kind = WAKER_OUTSIDE;
	} else if (step->kind == WAKE_IN_INTERRUPT) {
		wait.waker.kind = WAKER_INTERRUPT;
	} else if (waking && waking->time + LONGEST_FREE_REQUEST_NS >= step->woken_at &&
		   recording_task(follower->recording, waking->task)->tid == step->waker) {
		name_waker(follower, waking, &wait);
		wait.waker.kind = step->kind == WAKE_BY_THREAD ? WAKER_CALL : WAKER_SOFT_INTERRUPT;
	} else {
		wait.waker.kind = step->waker ? WAKER_UNTRACED : WAKER_INTERRUPT;
		wait.waker.tid = step->waker;
		wait.waker.name = name && *name ? (const char *)*name : "";
	}
	follower->search.visit(follower->search.context, &wait);
}

static void take_lock_step(struct follower *follower, const struct sync_step *step)
{
	uint32_t lock = lock_of(follower, step);

	if (lock_has_holders(step->kind))
		charge_until(&follower->states.items[lock], step->time);
	if (step->action == LOCK_REQUEST)
		take_request(follower, lock, step);
	else if (step->action == LOCK_ACQUIRE)
		take_acquisition(follower, lock, step);
	else if (step->action == LOCK_GIVE_UP)
		end_request(follower, lock, step);
	else if (step->action == LOCK_RELEASE)
		take_release(follower, lock, step);
	else
		take_signal(follower, lock, step);
}

static void forget_holders_and_waiters(struct follower *follower)
{
	vec_for_each(state, &follower->states)
		state->holds.count = state->waiters.count = 0;
	memset(follower->threads, 0,
	       follower->recording->catalog.tasks.count * sizeof(*follower->threads));
}

static bool take_step(void *context, const struct sync_step *step)
{
	struct follower *follower = context;

	if (step->action == SYNC_SKIP)
		forget_holders_and_waiters(follower);
	else if (step->action == SYNC_WAKING)
		take_waking(follower, step);
	else if (step->action == SYNC_WOKEN)
		take_woken(follower, step);
	else if (step->action == LOCK_DESTROY)
		map_remove(&follower->living, key_of(follower, step));
	else
		take_lock_step(follower, step);
	return !follower->search.until || step->time <= follower->search.until;
}

/* A thread that is blocked writes nothing, so it has waited until its process was last heard of. */
static void list_process_ends(const struct catalog *catalog, struct map *out)
{
	uint64_t end_of_tracing = catalog->sessions.count
					  ? catalog->sessions.items[0].time +
						    (uint64_t)catalog_number(catalog, "elapsed_ns")
					  : 0;

	vec_for_each(task, &catalog->tasks) {
		uint64_t *end = map_insert(out, pair(task->session, task->pid));
		const struct recorded_process *process = process_of(catalog, task);

		*end = MAX(*end, task->end_time);
		if (task->chunks.count)
			*end = MAX(*end, vec_last(&task->chunks).index.last_time);
		if (process && process->session == task->session)
			*end = MAX(*end, process->end_time ?: end_of_tracing);
	}
}

static void finish_lock(struct follower *follower, uint32_t lock, const struct map *ends)
{
	struct lock_state *state = &follower->states.items[lock];
	const struct task *task =
		recording_task(follower->recording, follower->findings->locks.items[lock].task);
	uint64_t end = *map_find(ends, pair(task->session, task->pid));

	vec_for_each(waiter, &state->waiters)
		end = MAX(end, waiter->request.time);
	end = MAX(end, state->charged_until);
	charge_until(state, end);
	vec_for_each(waiter, &state->waiters)
		if (waiter->request.is_selected)
			count_wait(follower, lock, &waiter->request, end)->is_unfinished = true;
	while (state->holds.count) {
		struct lock_user *user = end_hold(follower, lock, state->holds.items,
						  state->holds.items->point, end);

		if (user)
			user->is_unfinished = true;
	}
	vec_free(&state->holds);
	vec_free(&state->waiters);
}

void waits_follow(const struct recording *recording, const struct walk_options *options,
		  struct wait_search search, struct wait_findings *out)
{
	auto_free struct thread_state *threads =
		xcalloc(recording->catalog.tasks.count + 1, sizeof(*threads));
	struct follower follower = { recording, search, out, .threads = threads };
	auto_cleanup(map_free) struct map ends = {};

	*out = (struct wait_findings){ .stream.spans = search.spans };
	sync_stream_read(&out->stream, recording, options, take_step, &follower);
	out->stream.spans = NULL;
	list_process_ends(&recording->catalog, &ends);
	for (uint32_t lock = 0; lock < out->locks.count; lock++)
		finish_lock(&follower, lock, &ends);
	map_for_each(entry, &follower.wakings)
		free((void *)entry->value);
	vec_free(&follower.states);
	map_free(&follower.living);
	map_free(&follower.by_origin);
	map_free(&follower.users);
	map_free(&follower.users_by_points);
	map_free(&follower.sites);
	map_free(&follower.wakings);
}

void wait_findings_free(struct wait_findings *findings)
{
	vec_free(&findings->locks);
	vec_free(&findings->users);
	sync_stream_free(&findings->stream);
}
