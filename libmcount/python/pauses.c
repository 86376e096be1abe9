#include "libmcount/python/pauses.h"

#include <linux/futex.h>

#include "libmcount/blocks.h"
#include "libmcount/clock.h"
#include "libmcount/kernel.h"
#include "libmcount/python/api.h"
#include "libmcount/request.h"

/* A burst that adds no more is traced whole. A pause saves up half of it. */
#define LARGEST_CREDIT_NS 100000000

#define LOOK_AGAIN_NS 10000000

static void (*resume_tracing)(void);
static uint64_t start_count, credited_until_ns;
static int64_t credit_ns;

void python_pauses_start(void (*resume)(void))
{
	resume_tracing = resume;
	shared_add(&start_count, 1);
	credit_ns = LARGEST_CREDIT_NS;
	credited_until_ns = clock_read(CLOCK_MONOTONIC);
}

static int64_t credit_at(uint64_t now)
{
	uint64_t earned = (now - credited_until_ns) / 1000 * python.setup.budget_millionths / 1000;

	return MIN(credit_ns + (int64_t)earned, LARGEST_CREDIT_NS);
}

static bool is_still_wanted(const void *start)
{
	return shared_load(&start_count) == (uint64_t)start && blocks_have_reader() &&
	       python.is_initialized();
}

static void sleep_and_resume(void *start)
{
	while (is_still_wanted(start) &&
	       credit_at(clock_read(CLOCK_MONOTONIC)) < LARGEST_CREDIT_NS / 2)
		kernel_call(SYS_futex, &(uint32_t){ 0 }, FUTEX_WAIT, 0,
			    (&(struct timespec){ .tv_nsec = LOOK_AGAIN_NS }));
	if (!is_still_wanted(start))
		return;

	int state = python.gil_state_ensure();

	if (is_still_wanted(start))
		resume_tracing();
	python.gil_state_release(state);
}

bool python_pauses_spend(unsigned calls)
{
	if (!python.setup.budget_millionths)
		return false;

	uint64_t now = clock_read(CLOCK_MONOTONIC);
	struct buffer request = {};

	credit_ns = credit_at(now) - (int64_t)calls * python.setup.report_ns;
	credited_until_ns = now;
	if (credit_ns >= 0)
		return false;
	if (!python_start_thread(sleep_and_resume, (void *)start_count)) {
		python.setup.budget_millionths = 0;
		python_tell_gap(PYTHON_GAP_NO_PAUSE);
		return false;
	}
	python_begin_request(&request, PYTHON_TELL_PAUSE);
	request_send(&request, false);
	buffer_free(&request);
	return true;
}
