#include "recorder/events/cull.h"

#include "trace/call_cost.h"
#include "utils/clock.h"

#define CALLS_TO_JUDGE 1024

/* Means, as measured. Tracing about doubles the first. */
#define TINY_NS 60
#define SMALL_NS 250

/* A call that lasts longer was probably pre-empted, and must not decide the mean. */
#define LONGEST_COUNTED_NS 5000

/* Without samples, a small function stays if it takes more than this part of the time. */
#define SHARE_THAT_MATTERS 50

/* At fewer calls than this in a second, tracing them costs under a thousandth of the time. */
#define HOT_CALLS_A_SECOND 30000

void cull_note_call_cost(struct cull *cull, double cost_ns)
{
	cull->tiny_ns = call_cost_stretch(TINY_NS, cost_ns);
	cull->small_ns = call_cost_stretch(SMALL_NS, cost_ns);
	cull->longest_counted_ns = call_cost_stretch(LONGEST_COUNTED_NS, cost_ns);
}

/* The store of the count pairs with the load in libmcount's modules_follow_culls(). */
void cull_set_counted(struct pool *pool, uint32_t id, bool is_counted)
{
	if (id >= POOL_CULLABLE_IDS)
		return;
	pool->culled[id / 64] &= ~(1ULL << id % 64);
	pool->culled[id / 64] |= (uint64_t)is_counted << id % 64;
	shared_store(&pool->culled_count, pool->culled_count + 1);
}

bool cull_count(struct cull *cull, const struct record *exit, uint64_t entry_time)
{
	uint32_t id = exit->id;

	if (id >= POOL_CULLABLE_IDS || exit->cause != FRAME_NORMAL)
		return false;
	vec_resize(&cull->tallies, MAX(cull->tallies.count, id + 1));

	struct cull_tally *tally = &cull->tallies.items[id];

	if (tally->is_culled)
		return false;
	if (!tally->calls++)
		tally->since = entry_time;
	tally->total_ns += MIN(exit->time - entry_time, cull->longest_counted_ns);
	if (tally->calls < CALLS_TO_JUDGE)
		return false;

	/* Another thread's calls may have been read first, and be later. */
	uint64_t window = exit->time - MIN(tally->since, exit->time);
	uint64_t mean = tally->total_ns / CALLS_TO_JUDGE;
	bool is_hot = window < CALLS_TO_JUDGE * NS_PER_SECOND / HOT_CALLS_A_SECOND;
	bool matters = !cull->has_samples && tally->total_ns > window / SHARE_THAT_MATTERS;
	bool is_culled = is_hot && mean < (matters ? cull->tiny_ns : cull->small_ns);

	*tally = (struct cull_tally){ .is_culled = is_culled };
	if (is_culled) {
		cull->culled_count++;
		cull_set_counted(cull->pool, id, true);
	}
	return is_culled;
}
