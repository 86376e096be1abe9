#include "libmcount/call_cost.h"

#include "arch/runtime.h"
#include "libmcount/blocks.h"
#include "libmcount/clock.h"
#include "libmcount/freestanding.h"
#include "libmcount/thread_storage.h"

#define ROUND_CALLS 64
#define FIRST_ROUNDS 8
#define BLOCKS_PER_SAMPLE 16

/* A round that is so many times slower than the first ones was interrupted. */
#define OUTLIER_FACTOR 3

struct round {
	uint64_t ticks, inner_ticks;
};

static uint64_t usual_ticks; /* of a traced round, or 0 */
static uint32_t switch_count;

/* It has one call site, so only the first round ever takes the slow path. */
static __attribute__((noinline)) uint64_t time_calls(void (*volatile function)(void), int count)
{
	uint64_t start = arch_ticks();

	for (int i = 0; i < count; i++)
		function();
	return arch_ticks() - start;
}

static struct round run_round(struct event *events, int count)
{
	struct hook_state *state = hook_state();
	volatile uint64_t cursor = (uint64_t)events, *own = state->cursor;
	struct round round = {};

	state->cursor = &cursor;
	round.ticks = time_calls(arch_sample_stub, count);
	state->cursor = own;
	for (const struct event *call = events; (uint64_t)(call + 1) < cursor; call += 2)
		round.inner_ticks += (call[1].time_and_sp - call[0].time_and_sp) & EVENT_FIELD_MASK;
	memset(events, 0, cursor - (uint64_t)events);
	return round;
}

static void add_round(struct round round)
{
	struct cost_sums *sums = &blocks_pool()->cost;
	uint64_t plain = time_calls(arch_sample_function, ROUND_CALLS);

	if (round.ticks > OUTLIER_FACTOR * usual_ticks || plain >= round.ticks)
		return;
	shared_add(&sums->ticks, round.ticks - plain);
	shared_add(&sums->inner_ticks, MIN(round.inner_ticks, round.ticks - plain));
	shared_add(&sums->calls, ROUND_CALLS);
}

void call_cost_start(void)
{
	static _Alignas(ARCH_PAGE_SIZE) uint8_t scratch[ARCH_PAGE_SIZE];
	struct round fastest = { .ticks = UINT64_MAX };

	for (int i = 0; i < FIRST_ROUNDS; i++) {
		struct round round = run_round((void *)(scratch + BLOCK_HEADER_SIZE), ROUND_CALLS);

		fastest = round.ticks < fastest.ticks ? round : fastest;
		time_calls(arch_sample_function, ROUND_CALLS);
	}
	usual_ticks = fastest.ticks;
	add_round(fastest);
}

void call_cost_stop(void)
{
	usual_ticks = 0;
}

static bool is_on(void)
{
	return usual_ticks && !clock_is_disabled();
}

void call_cost_sample(struct block *block)
{
	if (!is_on() || ++switch_count % BLOCKS_PER_SAMPLE)
		return;
	run_round(block->cells, 2);
	add_round(run_round(block->cells, ROUND_CALLS));
}

uint64_t call_cost_begin_switch(void)
{
	return is_on() ? arch_ticks() : 0;
}

void call_cost_end_switch(uint64_t start)
{
	struct cost_sums *sums = &blocks_pool()->cost;
	uint64_t ticks = start && is_on() ? arch_ticks() - start : UINT64_MAX;

	/* Longer than the block's own calls take, it must have left the CPU. */
	if (ticks > usual_ticks * (BLOCK_CELLS / 2 / ROUND_CALLS))
		return;
	shared_add(&sums->switch_ticks, ticks);
	shared_add(&sums->switches, 1);
}
