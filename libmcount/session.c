#include "libmcount/session.h"

#include "libmcount/blocks.h"
#include "libmcount/call_cost.h"
#include "libmcount/clock.h"
#include "libmcount/dispatch.h"
#include "libmcount/go/callbacks.h"
#include "libmcount/identity.h"
#include "libmcount/kernel.h"
#include "libmcount/loader.h"
#include "libmcount/module.h"
#include "libmcount/python/python.h"
#include "libmcount/scope.h"
#include "libmcount/stream.h"
#include "libmcount/taps/memory_limits.h"
#include "libmcount/thread_storage.h"

bool arch_is_untimed;
static bool has_session;

/* Serial 0: the hook of no function. */
static void make_first_hook(void)
{
	static const struct plan_patch patch = { .flags = PATCH_TRACED };
	static struct arch_hook hook;

	hook = (struct arch_hook){ arch_enter, (uint64_t)arch_sample_function, &patch,
				   .module = NULL };
	arch_hook_pages[0] = &hook;
}

static void stop_tracing(void)
{
	modules_turn_off();
	python_stop();
}

bool session_open(int descriptor, const struct welcome *welcome, uint64_t vdso)
{
	kernel_forbid(welcome->forbidden);
	clock_start(welcome, vdso);
	identity_start();
	thread_storage_start(loader_has_loaded_us());
	if (!blocks_pool())
		module_note_own_image();
	memory_limits_fit_address_space();

	bool is_open = blocks_open(descriptor, welcome);

	has_session = true;
	kernel_call(SYS_close, descriptor);
	if (!is_open || !stream_start(welcome, stop_tracing))
		return false;
	arch_start();
	modules_note_vdso(vdso);
	dispatch_start();
	go_callbacks_start();
	scope_start(welcome);
	python_begin_session();
	arch_short_ticks = &blocks_pool()->short_ticks;
	make_first_hook();
	arch_is_untimed = welcome->is_untimed;
	if (welcome->uses_ticks && stream_may_read_clock())
		call_cost_start();
	return true;
}

bool session_is_open(void)
{
	return has_session;
}

void session_close(void)
{
	has_session = false;
	call_cost_stop();
	stream_pause(true);
	stream_rewind();
	stop_tracing();
	blocks_close();
}
