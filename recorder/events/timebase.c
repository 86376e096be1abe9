#include "recorder/events/timebase.h"

#include <string.h>

#include "arch/arch.h"
#include "utils/memory.h"

/* A system call follows the entry of its function this closely. */
#define TOLERANCE_NS 100
#define SHORTEST_BASELINE_NS (20 * NS_PER_US)
#define SETTLED_BASELINE_NS (100 * NS_PER_MS)
#define LONGEST_EXTRAPOLATION_NS (600 * NS_PER_SECOND)
#define READS_TO_TIME 32

/* Where the kernel does not trust the counter, it may differ between cores. */
static bool kernel_uses_ticks(void)
{
	auto_fclose FILE *file =
		fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
	char name[64];

	return file && fscanf(file, "%63s", name) == 1 && !strcmp(name, ARCH_TICKS_SOURCE);
}

/* The best of a few tries, since any one may be interrupted. */
static struct time_pair read_both(const struct timebase *timebase)
{
	struct time_pair best = {};
	uint64_t narrowest = UINT64_MAX;

	for (int i = 0; i < 3; i++) {
		uint64_t before = arch_ticks(), ns = clock_ns(timebase->clock);
		uint64_t width = arch_ticks() - before;

		if (width < narrowest) {
			narrowest = width;
			best = (struct time_pair){ before + width / 2, ns };
		}
	}
	return best;
}

static double time_a_read(clockid_t clock)
{
	uint64_t fastest = UINT64_MAX;

	for (int round = 0; round < 4; round++) {
		uint64_t start = clock_ns(clock), end = start;

		for (int i = 0; i < READS_TO_TIME; i++)
			end = clock_ns(clock);
		fastest = MIN(fastest, end - start);
	}
	return (double)fastest / READS_TO_TIME;
}

void timebase_start(struct timebase *timebase, clockid_t clock, bool is_untimed)
{
	*timebase = (struct timebase){ .clock = clock,
				       .rate = is_untimed ? 0 : 1LL << 32,
				       .uses_ticks = is_untimed || kernel_uses_ticks(),
				       .is_untimed = is_untimed };
	timebase->origin = timebase->anchor = read_both(timebase);
	if (!timebase->uses_ticks)
		timebase->read_ns = time_a_read(clock);
}

uint64_t timebase_ticks(const struct timebase *timebase)
{
	return timebase->uses_ticks ? arch_ticks() : clock_ns(timebase->clock);
}

uint64_t timebase_ticks_in(const struct timebase *timebase, uint64_t ns)
{
	if (timebase->anchor.ns - timebase->origin.ns < NS_PER_MS || timebase->rate <= 0)
		return 0;
	return (uint64_t)(((unsigned __int128)ns << 32) / (uint64_t)timebase->rate);
}

/* A program can time only the handlers that read the counter. The others cost at least this. */
struct call_cost timebase_call_cost(const struct timebase *timebase, struct cost_sums sums,
				    bool has_no_returns)
{
	double ns = 2 * timebase->read_ns, inner_ns = timebase->read_ns;

	if (timebase->uses_ticks) {
		double tick_ns = (double)timebase->rate / 0x1p32,
		       calls = (double)MAX(sums.calls, 1);
		double switch_ticks = (double)sums.switch_ticks / (double)MAX(sums.switches, 1);
		double share_of_switch = 2 * switch_ticks * EVENT_SIZE / BLOCK_SIZE;

		ns = ((double)sums.ticks / calls + share_of_switch) * tick_ns;
		inner_ns = ((double)sums.inner_ticks / calls + share_of_switch / 2) * tick_ns;
	}
	return has_no_returns ? call_cost_from(ns / 2, ns / 2) : call_cost_from(ns, inner_ns);
}

static void follow(struct timebase *timebase, struct time_pair now, uint64_t error)
{
	uint64_t baseline = now.ns - timebase->origin.ns;
	bool was_settled = timebase->anchor.ns - timebase->origin.ns >= SETTLED_BASELINE_NS;

	/* The clock was set or the machine slept, which says nothing of the rate. */
	if (now.ns < timebase->origin.ns || now.ticks <= timebase->origin.ticks ||
	    (was_settled && error > NS_PER_MS))
		timebase->origin = now;
	else if (baseline >= SHORTEST_BASELINE_NS)
		timebase->rate = (int64_t)(((unsigned __int128)baseline << 32) /
					   (now.ticks - timebase->origin.ticks));
	timebase->anchor = now;
}

uint64_t timebase_update(struct timebase *timebase)
{
	if (!timebase->uses_ticks || timebase->is_untimed)
		return timebase->anchor.ticks = timebase->anchor.ns = clock_ns(timebase->clock);

	struct time_pair now = read_both(timebase);
	uint64_t predicted = timebase_ns(timebase, now.ticks);
	uint64_t error = MAX(predicted, now.ns) - MIN(predicted, now.ns);
	uint64_t age = now.ns - timebase->anchor.ns;
	uint64_t baseline = timebase->anchor.ns - timebase->origin.ns;

	if (error > TOLERANCE_NS || age > LONGEST_EXTRAPOLATION_NS ||
	    (baseline < SETTLED_BASELINE_NS && age > baseline))
		follow(timebase, now, error);
	return now.ns;
}
